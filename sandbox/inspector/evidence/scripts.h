/* The scripts, package scripts, recipes and git hooks that a command would run. */
#pragma once

#include "policy/shell/script.h"
#include "sandbox/inspector/evidence/evidence.h"

enum {
	SCRIPTS_MAX_BODY = 16 << 10,   /* shown of one */
	SCRIPTS_MAX_BODIES = 24 << 10, /* shown of all */
	SCRIPTS_MAX_LISTED = 16,       /* the rest share one hash */
	SCRIPTS_MAX_COUNT = 256,
	SCRIPTS_MAX_BYTES = 4 << 20, /* a larger file is known by its size and time of change */
	SCRIPTS_MAX_DEPTH = 4,       /* of scripts that run scripts */
};

/* A new array of {"kind", "path", "sha256", and "body" with "cut" if it is not whole}. */
MUST_CHECK json_t *scripts_gather(const struct script *script, const struct evidence_view *view);
