/* An agent's own settings, read as plain JSON, and approvd's hook as a part of them. */
#pragma once

#include "sandbox/agents/changes.h"
#include "sandbox/agents/event.h"

enum { SETTINGS_HOOK_TIMEOUT_S = 900 }; /* of a hook that is installed for good */

/* Each gives an object, or NULL. JSON may have comments and trailing commas. */
MUST_CHECK json_t *settings_parse_json(const char *text, struct error *err);
MUST_CHECK json_t *settings_parse_toml(const char *text, struct error *err);
/* TOML if its name says so, else JSON. */
MUST_CHECK json_t *settings_read(const char *path, struct error *err);

/* The object at key, which is made if it is missing; NULL if something else is there. */
json_t *settings_table(json_t *settings, const char *key);
/* The hook's argv as one shell command, for the caller to free. */
MUST_CHECK char *settings_hook_line(const struct strlist *hook);

/* How an agent's settings spell one call of the hook: a new object, or NULL to leave it out. */
struct hook_entry {
	json_t *(*make)(const struct hook_entry *entry, const struct event_type *type);
	const struct strlist *argv; /* NULL takes the hook out */
	int64_t timeout_s;
};

/*
 * Makes approvd's hook a group of its own under "hooks" for each event, in the place that it had,
 * or takes it out. The positions of other groups never change, since Codex trusts hooks by them.
 */
MUST_CHECK int settings_set_hook(json_t *settings, const struct hook_entry *entry,
				 struct error *err);
/* The position of approvd's group for an event, or -1. */
int settings_find_hook(const json_t *settings, const struct event_type *type);
/* Plans the same for a JSON file. Its settings go to *before and *after, for the caller. */
MUST_CHECK int settings_plan_hook(struct changes *changes, const char *path,
				  const struct hook_entry *entry, json_t **before, json_t **after,
				  struct error *err);
