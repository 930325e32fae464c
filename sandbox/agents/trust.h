/* Codex runs a hook only if its configuration holds the hook's hash, under the hook's position. */
#pragma once

#include "sandbox/agents/hookup.h"

/* For each of approvd's groups in settings, which came from source: its key -> its hash. */
MUST_CHECK json_t *trust_records(const json_t *settings, const char *source);
/* Plans for a config.toml to lose the old records and gain the new. Its other lines stay. */
MUST_CHECK int trust_plan(struct changes *changes, const char *path, json_t *old, json_t *new,
			  struct error *err);
