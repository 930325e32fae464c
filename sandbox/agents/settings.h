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
/* Lays layer, which it takes and which may be NULL, over settings. */
void settings_merge(json_t *settings, json_t *layer);
/* The object at key, which is made if it is missing; NULL if something else is there. */
json_t *settings_table(json_t *settings, const char *key);
