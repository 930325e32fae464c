/* What the files of Codex's adapter share. */
#pragma once

#include "sandbox/agents/adapter.h"

/* Its transcript, in the present form and the older ones. */
enum row_kind codex_transcript_classify_row(const char *line);
void codex_transcript_read_row(struct conversation *conversation, const json_t *row);

/*
 * Codex runs a hook only if its configuration holds the hook's hash, under the hook's position.
 * For each of approvd's groups in settings, which came from source, this gives key -> hash.
 */
MUST_CHECK json_t *codex_trust_records(const json_t *settings, const char *source);
/* Plans for a config.toml to lose the old records and gain the new. Its other lines stay. */
MUST_CHECK int codex_trust_plan(struct file_edits *edits, const char *path, json_t *old,
				json_t *new, struct error *err);

/* Its prompt rules and MCP approval modes, for adapter_add_ask_rules(). given is its settings. */
MUST_CHECK json_t *codex_ask_rules_read(const struct preset *preset, json_t *given);
bool codex_ask_rules_unbidden(const struct event *event);

/* The value of -c, as key=value, for the caller to free. */
MUST_CHECK char *codex_config_format_override(const char *key, json_t *value);
/* The user's config.toml, or with a profile that one's; NULL if it cannot be read. */
MUST_CHECK json_t *codex_config_read(const struct preset *preset, const char *profile);
void codex_config_find_api(json_t *api, json_t *settings, const struct preset *preset,
			   char *const *argv);
