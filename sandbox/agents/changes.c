#include "sandbox/agents/changes.h"

#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/strlist.h"
#include "policy/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

void changes_release(struct changes *changes)
{
	for (size_t i = 0; i < changes->count; i++) {
		free(changes->items[i].path);
		free(changes->items[i].before);
		free(changes->items[i].after);
	}
	free(changes->items);
	*changes = (struct changes){ 0 };
}

static struct change *add(struct changes *changes, const char *path)
{
	changes->items = mem_grow(changes->items, changes->count, &changes->capacity,
				  sizeof(*changes->items));
	changes->items[changes->count].path = mem_strdup(path);
	return &changes->items[changes->count++];
}

struct change *changes_open(struct changes *changes, const char *path, struct error *err)
{
	struct buf text = BUF_INIT;
	struct change *change = NULL;

	if (buf_read_file(&text, path, CHANGES_MAX_BYTES, err) < 0) {
		if (err->code == ENOENT)
			change = add(changes, path);
	} else if (strlen(buf_text(&text)) != text.len) {
		error_fill(err, 0, "%s is not UTF-8 text", path);
	} else {
		change = add(changes, path);
		change->before = mem_strdup(buf_text(&text));
		change->after = buf_take(&text);
	}
	buf_release(&text);
	return change;
}

void change_set(struct change *change, char *text)
{
	free(change->after);
	change->after = text;
}

void changes_touch(struct changes *changes, const char *path)
{
	if (access(path, F_OK) < 0)
		add(changes, path)->after = mem_strdup("");
}

static bool is_idle(const struct change *change)
{
	return (!change->before && !change->after) || text_is(change->before, change->after);
}

static void split_lines(struct strlist *lines, const char *text)
{
	while (text && *text) {
		size_t len = strcspn(text, "\n");

		strlist_take(lines, mem_strndup(text, len - (len && text[len - 1] == '\r')));
		text += len + (text[len] == '\n');
	}
}

static void add_lines(struct buf *out, char sign, const struct strlist *lines, size_t head,
		      size_t tail)
{
	for (size_t i = head; i < lines->count - tail; i++) {
		buf_printf(out, "%c ", sign);
		text_escape(out, lines->items[i]);
		buf_add_char(out, '\n');
	}
}

static void describe(const struct change *change, struct buf *out)
{
	struct strlist old = STRLIST_INIT, new = STRLIST_INIT;
	size_t head = 0, tail = 0, shorter;

	split_lines(&old, change->before);
	split_lines(&new, change->after);
	shorter = old.count < new.count ? old.count : new.count;
	while (head < shorter && text_is(old.items[head], new.items[head]))
		head++;
	while (head + tail < shorter &&
	       text_is(old.items[old.count - 1 - tail], new.items[new.count - 1 - tail]))
		tail++;
	text_escape(out, change->path);
	buf_add_text(out, !change->before ? " (new):\n" : change->after ? ":\n" : " (removed):\n");
	add_lines(out, '-', &old, head, tail);
	add_lines(out, '+', &new, head, tail);
	strlist_release(&old);
	strlist_release(&new);
}

bool changes_describe(const struct changes *changes, struct buf *out)
{
	size_t len = out->len;

	for (size_t i = 0; i < changes->count; i++)
		if (!is_idle(&changes->items[i]))
			describe(&changes->items[i], out);
	return out->len > len;
}

static int replace(const char *path, char *text, struct error *err)
{
	const struct buf content = { .data = text, .len = strlen(text) };
	char *folder = path_resolve(path, ".."), *draft = mem_printf("%s.XXXXXX", path);
	int fd = -1, rc = -1;
	struct stat old;

	if (path_make_folders(folder, err) < 0)
		goto out;
	fd = mkostemp(draft, O_CLOEXEC);
	if (fd < 0) {
		rc = error_errno(err, "cannot write in %s", folder);
		goto out;
	}
	rc = buf_write_fd(&content, fd, path, err);
	if (rc == 0 && ((stat(path, &old) == 0 && fchmod(fd, old.st_mode & ACCESSPERMS) < 0) ||
			fsync(fd) < 0 || rename(draft, path) < 0))
		rc = error_errno(err, "cannot replace %s", path);
	if (rc < 0)
		unlink(draft);
	close(fd);
out:
	free(folder);
	free(draft);
	return rc;
}

static int apply(const struct change *change, struct error *err)
{
	char *target;
	int rc;

	if (!change->after)
		return unlink(change->path) < 0 ? error_errno(err, "cannot remove %s", change->path)
						: 0;
	target = realpath(change->path, NULL);
	rc = replace(target ? target : change->path, change->after, err);
	free(target);
	return rc;
}

int changes_apply(const struct changes *changes, struct error *err)
{
	for (size_t i = 0; i < changes->count; i++)
		if (!is_idle(&changes->items[i]) && apply(&changes->items[i], err) < 0)
			return -1;
	return 0;
}
