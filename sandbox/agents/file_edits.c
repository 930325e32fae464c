#include "sandbox/agents/settings.h"

void file_edits_release(struct file_edits *edits)
{
	for (size_t i = 0; i < edits->count; i++) {
		free(edits->items[i].path);
		free(edits->items[i].before);
		free(edits->items[i].after);
	}
	free(edits->items);
	*edits = (struct file_edits){ 0 };
}

static struct file_edit *add(struct file_edits *edits, const char *path)
{
	edits->items =
		mem_grow(edits->items, edits->count, &edits->capacity, sizeof(*edits->items));
	edits->items[edits->count].path = mem_strdup(path);
	return &edits->items[edits->count++];
}

struct file_edit *file_edits_open(struct file_edits *edits, const char *path, struct error *err)
{
	struct buf text = BUF_INIT;
	struct file_edit *edit = NULL;

	if (buf_read_file(&text, path, FILE_EDITS_MAX_BYTES, err) < 0) {
		if (err->code == ENOENT)
			edit = add(edits, path);
	} else if (strlen(buf_text(&text)) != text.len) {
		error_fill(err, 0, "%s is not UTF-8 text", path);
	} else {
		edit = add(edits, path);
		edit->before = mem_strdup(buf_text(&text));
		edit->after = buf_take(&text);
	}
	buf_release(&text);
	return edit;
}

void file_edit_set(struct file_edit *edit, char *text)
{
	free(edit->after);
	edit->after = text;
}

void file_edits_touch(struct file_edits *edits, const char *path)
{
	if (access(path, F_OK) < 0)
		add(edits, path)->after = mem_strdup("");
}

static bool is_unchanged(const struct file_edit *edit)
{
	return (!edit->before && !edit->after) || text_is(edit->before, edit->after);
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

static void describe(const struct file_edit *edit, struct buf *out)
{
	struct strlist old = STRLIST_INIT, new = STRLIST_INIT;
	size_t head = 0, tail = 0, shorter;

	split_lines(&old, edit->before);
	split_lines(&new, edit->after);
	shorter = old.count < new.count ? old.count : new.count;
	while (head < shorter && text_is(old.items[head], new.items[head]))
		head++;
	while (head + tail < shorter &&
	       text_is(old.items[old.count - 1 - tail], new.items[new.count - 1 - tail]))
		tail++;
	text_escape(out, edit->path);
	buf_add_text(out, !edit->before ? " (new):\n" : edit->after ? ":\n" : " (removed):\n");
	add_lines(out, '-', &old, head, tail);
	add_lines(out, '+', &new, head, tail);
	strlist_release(&old);
	strlist_release(&new);
}

bool file_edits_describe(const struct file_edits *edits, struct buf *out)
{
	size_t len = out->len;

	for (size_t i = 0; i < edits->count; i++)
		if (!is_unchanged(&edits->items[i]))
			describe(&edits->items[i], out);
	return out->len > len;
}

int file_edits_apply(const struct file_edits *edits, struct error *err)
{
	for (size_t i = 0; i < edits->count; i++) {
		const struct file_edit *edit = &edits->items[i];

		if (is_unchanged(edit))
			continue;
		if (edit->after && path_replace_file(edit->path, edit->after, err) < 0)
			return -1;
		if (!edit->after && unlink(edit->path) < 0)
			return error_errno(err, "cannot remove %s", edit->path);
	}
	return 0;
}
