/*
 * The ways to make a sandbox, one row each. A backend starts a process that ends up in init_run().
 *
 * A process that has threads must not fork. So whatever needs a process of its own after the first
 * launch is a job: this program, started again as `approvd backend-job NAME`.
 */
#pragma once

#include "sandbox/backend/init_setup.h"

#define BACKEND_JOB "backend-job"

/* One try at starting the sandbox's init. */
struct backend_start {
	struct plan *plan;
	const struct init_setup *setup;
	int channel; /* init's end, borrowed */
	/* Set by the backend, even if it then fails; else -1. */
	pid_t child; /* to reap: init, or a parent that waits for it */
	int errors;  /* a file with what that child writes to stderr */
};

struct backend {
	const char *name;
	bool automatic;   /* is tried, in the table's order, when the user names none */
	bool confines;    /* enforces the plan's files, network and processes */
	bool uses_mounts; /* and so needs placeholders, cache layers and the mount watch */
	int (*start)(struct backend_start *start, struct error *err);
	/* What is left to do once init is ready, before the command starts; or NULL. */
	int (*finish)(struct sandbox *sandbox, struct error *err);
};

/* Ends with a zeroed row. */
extern const struct backend backends[];

/* NULL if no backend has that name, which may itself be NULL. */
const struct backend *backend_find(const char *name);
/* Whether to try it for a plan that is confined or not, when the user asked for that name. */
bool backend_suits(const struct backend *backend, const char *asked, bool confined);

/* Starts a job or bwrap, without the variables by which it could load code from the sandbox. */
MUST_CHECK int backend_spawn(pid_t *pid, const struct plan *plan, char *const *argv,
			     const int stdio[3], struct error *err);
/* Starts argv, which leads to a job that calls init_setup_receive(), and sends it the setup. */
MUST_CHECK int backend_spawn_init(struct backend_start *start, char *const *argv,
				  struct error *err);

/* The rows' functions, and the jobs that they start. A job returns only on failure. */
MUST_CHECK int native_start(struct backend_start *start, struct error *err);
MUST_CHECK int native_job(char **args, struct error *err);
MUST_CHECK int bubblewrap_start(struct backend_start *start, struct error *err);
MUST_CHECK int bubblewrap_job(char **args, struct error *err);
