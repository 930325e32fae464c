#include "sandbox/backend/backend.h"
#include "sandbox/plan/entries.h"

#include <glob.h>

#define SSH_FOLDER "/etc/ssh"

enum { SSH_MAX_BYTES = 1 << 20, SSH_MAX_DEPTH = 16 };

/* Named by its content, so that runs at once agree on it. Returns its path, or NULL. */
static char *keep_copy(const struct buf *text)
{
	char *named = path_state("ssh"), *folder = real_path_of(NULL, named);
	char *draft = mem_printf("%s/draft-XXXXXX", folder), hex[HASH_HEX_SIZE], *copy;
	int fd;

	hash_bytes(buf_text(text), text->len, hex);
	copy = path_resolve(folder, hex);
	if (access(copy, R_OK) < 0 && path_make_folders(folder, ERROR_IGNORED) == 0 &&
	    (fd = mkostemp(draft, O_CLOEXEC)) >= 0) {
		if (buf_write_fd(text, fd, draft, ERROR_IGNORED) < 0 ||
		    renameat2(AT_FDCWD, draft, AT_FDCWD, copy, RENAME_NOREPLACE) < 0)
			unlink(draft);
		close(fd);
	}
	if (access(copy, R_OK) < 0) {
		free(copy);
		copy = NULL;
	}
	free(named);
	free(folder);
	free(draft);
	return copy;
}

/* Only a file that ssh would accept outside. */
static void show_copy(struct plan *plan, const char *path, const struct buf *text)
{
	char *real = real_path_of(NULL, path), *copy = NULL;
	struct stat status;

	if (stat(real, &status) == 0 && status.st_uid == 0 && !(status.st_mode & 022) &&
	    plan_access(plan, real) != PLAN_CLOSED && !entries_find(plan, real))
		copy = keep_copy(text);
	if (copy)
		entries_put(plan, real, S_IFREG, PLAN_READ, ORIGIN_SYSTEM)->source = copy;
	free(real);
}

/* Adds the files that the line includes, if it is an Include. */
static void add_included(glob_t *found, char *line)
{
	static const char blanks[] = " \t=\"";
	const char *word = strtok_r(line, blanks, &line);

	if (!word || strcasecmp(word, "include") != 0)
		return;
	while ((word = strtok_r(NULL, blanks, &line)) && word[0] != '#') {
		char *pattern = path_resolve(SSH_FOLDER, word);

		glob(pattern, found->gl_pathv ? GLOB_APPEND : 0, NULL, found);
		free(pattern);
	}
}

static void follow(struct plan *plan, const char *path, int depth)
{
	struct buf text = BUF_INIT;
	glob_t included = { 0 };

	if (depth <= SSH_MAX_DEPTH &&
	    buf_read_file(&text, path, SSH_MAX_BYTES, ERROR_IGNORED) == 0) {
		if (depth > 0)
			show_copy(plan, path, &text);
		for (char *rest = text.data; rest;)
			add_included(&included, strsep(&rest, "\r\n"));
	}
	for (size_t i = 0; i < included.gl_pathc; i++)
		follow(plan, included.gl_pathv[i], depth + 1);
	globfree(&included);
	buf_release(&text);
}

void ssh_config_show_copies(struct plan *plan)
{
	if (geteuid() != 0)
		follow(plan, SSH_FOLDER "/ssh_config", 0);
}
