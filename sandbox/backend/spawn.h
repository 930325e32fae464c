/* The backends. Each starts a process that ends up in init_run(), or reports why it cannot. */
#pragma once

#include "sandbox/backend/init_setup.h"
#include "sandbox/backend/mount_list.h"

struct spawn {
	const struct plan *plan;
	const struct mount_list *mounts;
	const struct init_setup *setup;
	int channel[2]; /* the launcher's end, and the sandbox's */
	int complaints; /* set by a backend whose helper writes its errors there; else -1 */
};

/* Each returns the child to reap, or -1. */
MUST_CHECK pid_t native_spawn(struct spawn *spawn, struct error *err);
MUST_CHECK pid_t bubblewrap_spawn(struct spawn *spawn, struct error *err);

/* fork() with namespaces, and with every signal blocked in the child, which must not allocate. */
MUST_CHECK pid_t native_fork(unsigned long namespaces);
/* The first bwrap on PATH that no command inside could have written, for the caller; or NULL. */
MUST_CHECK char *bubblewrap_find(const struct plan *plan);
/* Where `approvd inside` goes, with the channel as its stdin. Returns only on failure. */
MUST_CHECK int bubblewrap_enter(struct error *err);
