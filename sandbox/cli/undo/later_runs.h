/* The other runs that were at work since one began, undos among them, and their notes by path. */
#pragma once

#include "policy/base/arena.h"
#include "policy/journal/past_run.h"

struct later_note {
	const struct past_run *run;
	const struct path_note *note;   /* a `before`, or a `restores` */
	const struct path_note *result; /* for a `restores`: how that undo left the path, or NULL */
	const struct later_note *previous; /* of this path */
};

struct later_runs {
	struct past_run **runs; /* oldest first */
	size_t count;
	bool has_undo;
	struct map paths; /* to the newest note */
	struct arena arena;
};

/* A journal that cannot be read is passed over: what its run changed is then someone else's. */
MUST_CHECK int later_runs_init(struct later_runs *later, const struct past_run *run,
			       struct error *err);
void later_runs_release(struct later_runs *later);
/* The newest, or NULL. */
const struct later_note *later_runs_find(const struct later_runs *later, const char *path);
/* Whether one of them was at work at that time. */
bool later_runs_cover(const struct later_runs *later, int64_t time_ns);
