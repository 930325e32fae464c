/* Codex runs a hook only if its configuration holds the hook's hash, under the hook's position. */
#pragma once

#include "sandbox/agents/hook_install.h"

/* For each of approvd's groups in settings, which came from source: its key -> its hash. */
MUST_CHECK json_t *codex_trust_records(const json_t *settings, const char *source);
/* Plans for a config.toml to lose the old records and gain the new. Its other lines stay. */
MUST_CHECK int codex_trust_plan(struct file_edits *edits, const char *path, json_t *old,
				json_t *new, struct error *err);
