/* A scratch home with servers of its own, in which `doctor` runs this very program. */
#pragma once

#include "policy/base/doc.h"

struct scratch {
	char *home;
	char *workspace;
	char *program;
	struct strlist env;
	int servers[2];
};

/* Release it after a failure too. */
MUST_CHECK int scratch_init(struct scratch *scratch, struct error *err);
void scratch_release(struct scratch *scratch);
/* The access tests' results: inside a sandbox of this backend, or with NULL outside any. */
MUST_CHECK json_t *scratch_run_tests(const struct scratch *scratch, const char *backend,
				     struct buf *messages);

/*
 * Runs argv, in folder unless that is NULL, and returns the JSON that it printed; NULL if it
 * printed none or had to be killed. What it said on stderr is added to messages.
 */
MUST_CHECK json_t *doctor_capture(char *const *argv, char *const *env, const char *folder,
				  int64_t timeout_ms, struct buf *messages);
