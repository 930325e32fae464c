/*
 * A sandbox's plan in which a program sees the user's files, has no network, and leaves nothing
 * behind. All is read-only, but for folders that a scratch folder stands in for. What such a folder
 * held is mounted into its stand-in, read-only, so no overlay is needed.
 */
#pragma once

#include "sandbox/agents/preset.h"

struct throwaway {
	char *scratch; /* on the host; holds the next two, and the stand-ins */
	char *cwd;     /* empty and writable */
	char *tmp;
	struct plan *plan;
};

struct throwaway_request {
	const struct config *config; /* read-only, and with the network blocked */
	struct strlist folders;      /* can take new files; made if they are missing */
	struct strlist emptied;      /* the same, but keep only what leads to a path in kept */
	struct strlist kept;
	const struct file_edits *edits; /* are seen as if they had been made */
};

/* Makes the scratch folder. Release it after a failure too. */
MUST_CHECK int throwaway_init(struct throwaway *throwaway, struct error *err);
/* Makes the plan, once. */
MUST_CHECK int throwaway_plan(struct throwaway *throwaway, const struct throwaway_request *request,
			      struct error *err);
void throwaway_release(struct throwaway *throwaway);
