/* An agent's own settings, read as plain JSON. */
#pragma once

#include "policy/base/doc.h"
#include "sandbox/agents/file_edits.h"

/* Each gives an object, or NULL. All but the first take comments and trailing commas. */
MUST_CHECK json_t *settings_parse_strict(const char *text, struct error *err);
MUST_CHECK json_t *settings_parse_json(const char *text, struct error *err);
MUST_CHECK json_t *settings_parse_toml(const char *text, struct error *err);
/* TOML if its name says so, else JSON. */
MUST_CHECK json_t *settings_read(const char *path, struct error *err);
/* The value of Claude Code's --settings: JSON, or a file's path. */
MUST_CHECK json_t *settings_read_argument(const char *value, const char *cwd, struct error *err);
/* The value of Codex's -c, as key=value. A value that is no TOML is a string. */
MUST_CHECK json_t *settings_parse_override(const char *override);

/* Appends a value as inline TOML. */
void settings_dump_toml(struct buf *out, json_t *value);

/* The object at key, which is made if it is missing; NULL if something else is there. */
json_t *settings_table(json_t *settings, const char *key);
