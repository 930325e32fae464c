/* An agent's own settings: how they are read, as plain JSON, and how their files are edited. */
#pragma once

/* Each gives an object, or NULL. All but the first take comments and trailing commas. */
MUST_CHECK json_t *settings_parse_strict(const char *text, struct error *err);
MUST_CHECK json_t *settings_parse_json(const char *text, struct error *err);
MUST_CHECK json_t *settings_parse_toml(const char *text, struct error *err);
/* The key=value of a -c option; NULL if it is malformed. */
MUST_CHECK json_t *settings_parse_override(const char *override);
/* TOML if its name says so, else JSON. */
MUST_CHECK json_t *settings_read(const char *path, struct error *err);
/* Appends a value as TOML, on one line. */
void settings_dump_toml(struct buf *out, json_t *value);
/* Lays layer, which it takes and which may be NULL, over settings. */
void settings_merge(json_t *settings, json_t *layer);

struct file_edit {
	char *path;
	char *before; /* NULL when there is no such file */
	char *after;  /* NULL removes it */
};

/* Edits to files, planned in full before any is shown or made. Zeroed is empty. */
struct file_edits {
	struct file_edit *items;
	size_t count;
	size_t capacity;
};

enum { FILE_EDITS_MAX_BYTES = 16 << 20 };

void file_edits_release(struct file_edits *edits);
/*
 * Reads a file, and adds a change that leaves it as it is. The result is valid until the next
 * call; NULL if the file is there but cannot be read.
 */
MUST_CHECK struct file_edit *file_edits_open(struct file_edits *edits, const char *path,
					     struct error *err);
/* Takes text, which may be NULL. */
void file_edit_set(struct file_edit *edit, char *text);
/* Plans an empty file, unless there is one. */
void file_edits_touch(struct file_edits *edits, const char *path);

/* Appends the lines that would go and come, escaped for a terminal. False if nothing changes. */
bool file_edits_describe(const struct file_edits *edits, struct buf *out);
/* Replaces each file in one step, through a link if it is one, and keeps its mode. */
MUST_CHECK int file_edits_apply(const struct file_edits *edits, struct error *err);
