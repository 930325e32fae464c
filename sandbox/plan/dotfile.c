#include "sandbox/plan/dotfile.h"

#include "policy/base/real_path.h"
#include "policy/known/secret_files.h"

enum { TEXT_LOOK_BYTES = 512 };

void dotfile_reader_release(struct dotfile_reader *reader)
{
	strlist_release(&reader->login_names);
	strlist_release(&reader->login_files);
}

void dotfile_reader_name_logins(struct dotfile_reader *reader)
{
	for (const struct secret_file *file = secret_files; file->path; file++) {
		if (!file->has_settings)
			continue;
		char *places[] = { path_in_home(file->path), secret_file_find_moved(file) };

		for (size_t i = 0; i < COUNT_OF(places) && places[i]; i++)
			strlist_take(&reader->login_names, places[i]);
	}
}

bool dotfile_has_logins(struct dotfile_reader *reader, const char *path)
{
	for (size_t i = reader->login_files.count; i < reader->login_names.count; i++)
		strlist_take(&reader->login_files,
			     real_path_of(NULL, reader->login_names.items[i]));
	return strlist_has(&reader->login_files, path);
}

enum settings_style dotfile_style(struct dotfile_reader *reader, const char *path, const char *text)
{
	if (!reader->login_names.count && !reader->login_files.count)
		dotfile_reader_name_logins(reader);
	return dotfile_has_logins(reader, path) ? SETTINGS_LOGINS
						: settings_style_of(path_name(path), text);
}

bool dotfile_is_text(const struct buf *start)
{
	return !memchr(buf_text(start), '\0',
		       start->len < TEXT_LOOK_BYTES ? start->len : TEXT_LOOK_BYTES);
}

int dotfile_show(struct dotfile_reader *reader, const char *path, const struct buf *real,
		 struct buf *shown, struct error *err)
{
	const char *text = buf_text(real);
	bool *secret = settings_scan(text, real->len, dotfile_style(reader, path, text));
	int count = 0;

	buf_add(shown, text, real->len);
	for (size_t at = 0, len; at < real->len; at += len + 1) {
		for (len = 0; secret[at + len] && text[at + len] != '\n';)
			len++;
		if (!len)
			continue;
		if (!reader->key.hex[0] && decoy_key_load(&reader->key, err) < 0) {
			reader->key = (struct decoy_key){ 0 };
			buf_set_len(shown, 0);
			count = -1;
			break;
		}
		char *decoy = decoy_make(&reader->key, text + at, len);
		memcpy(shown->data + at, decoy, len);
		free(decoy);
		count++;
	}
	free(secret);
	return count;
}

/* Named by its content, so that runs at once agree on it. One that is mounted is never replaced. */
char *dotfile_keep_copy(const struct buf *text, mode_t mode, struct error *err)
{
	char *named = path_state(DOTFILE_FOLDER), *folder = real_path_of(NULL, named);
	char *draft = mem_printf("%s/draft-XXXXXX", folder), hex[HASH_HEX_SIZE], *copy;
	int fd = -1;

	hash_bytes(buf_text(text), text->len, hex);
	mode = (mode & ACCESSPERMS) | S_IRUSR;
	copy = mem_printf("%s/%.32s-%o", folder, hex, mode);
	if (access(copy, R_OK) < 0 && path_make_folders(folder, ERROR_IGNORED) == 0 &&
	    (fd = mkostemp(draft, O_CLOEXEC)) >= 0) {
		if (buf_write_fd(text, fd, draft, ERROR_IGNORED) == 0 && fchmod(fd, mode) == 0)
			(void)!link(draft, copy);
		unlink(draft);
	}
	if (access(copy, R_OK) < 0) {
		error_fill(err, 0, "cannot write a copy in %s", folder);
		free(copy);
		copy = NULL;
	}
	fd_close(fd);
	free(named);
	free(folder);
	free(draft);
	return copy;
}
