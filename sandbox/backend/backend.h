/*
 * The ways to make a sandbox, one row each. A backend starts a process that ends up in init_run().
 *
 * A process that has threads must not fork. So whatever needs a process of its own after the first
 * launch is a job: this program, started again as `approvd backend-job NAME`.
 */
#pragma once

#include "policy/base/worker.h"
#include "sandbox/backend/init.h"

#define BACKEND_JOB "backend-job"

/* One run's slot of private cache layers. Zeroed, there is none. */
struct cache_layers {
	char *path;
	int lock;
	bool is_new;
	struct strlist used;
};

/* What a sandbox holds beyond struct sandbox's own fields. */
struct sandbox_private {
	struct plan *plan;
	struct kernel_features kernel;
	struct cache_layers cache_layers;
	struct worker watcher;
	struct dotfile_watch *dotfiles; /* or NULL */
	bool called_meanwhile;
	bool checked_dotfiles;
	bool plan_changed; /* by that check, so init must start again */
	bool watch_failed; /* and so it ended the sandbox */
	struct error watch_failure;
	int stdin_inside; /* the command's stdin, if it is not the launcher's; else -1 */
	int stdin_given;  /* the launcher's, while stdin_inside is open */
	/* Set by a backend's start, even if it then fails; else -1. */
	pid_t child; /* to reap: init, or a parent that waits for it */
	int errors;  /* a file with what that child writes to stderr */
};

struct backend {
	const char *name;
	bool automatic;   /* is tried, in the table's order, when the user names none */
	bool confines;    /* enforces the plan's files, network and processes */
	bool uses_mounts; /* and so needs cache layers and the mount watch */
	int (*start)(struct sandbox_private *state, const struct init_setup *setup,
		     struct error *err);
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
MUST_CHECK int backend_spawn_init(struct sandbox_private *state, const struct init_setup *setup,
				  char *const *argv, struct error *err);

/* The rows' functions, and the jobs. A job that makes a sandbox returns only on failure. */
MUST_CHECK int native_start(struct sandbox_private *state, const struct init_setup *setup,
			    struct error *err);
MUST_CHECK int native_job(char **args, struct error *err);
MUST_CHECK int bubblewrap_start(struct sandbox_private *state, const struct init_setup *setup,
				struct error *err);
MUST_CHECK int bubblewrap_job(char **args, struct error *err);
MUST_CHECK int mount_job(char **args, struct error *err);

/* Gives each of the plan's caches a layer. With no free slot, the caches stay read-only. */
void cache_layers_acquire(struct cache_layers *slot, struct plan *plan);
/* After a launch that was given up, makes the layers ready to mount again. */
void cache_layers_reset(const struct cache_layers *slot);
/* Without overlays: leaves the host's caches read-only, and points each tool at an empty one. */
void cache_layers_drop(struct plan *plan);
/* Once the sandbox has ended. A run that added a slot also removes some long unused ones. */
void cache_layers_release(struct cache_layers *slot);

/* Mounts in the running sandbox. source, on the host, is for the action "copy". Fails with errno.
 */
MUST_CHECK int mount_watch_mount(const struct sandbox *sandbox, const char *action,
				 const char *path, const char *source);
/* The watcher's thread, which mounts a protection again when the host has replaced its file. */
void *mount_watch_run(void *sandbox);
/*
 * For a backend that cannot do these itself, before the watch starts: shuts out the host's later
 * mounts, for root seals /dev and /proc, and mounts every protection that is not yet in force.
 */
MUST_CHECK int mount_watch_seal(struct sandbox *sandbox, struct error *err);
/*
 * In a user namespace root's files seem to be nobody's, and ssh refuses to start when its system
 * configuration includes such a file. This adds an entry that shows the user's own copy of each.
 */
void ssh_config_show_copies(struct plan *plan);
