/*
 * Runs the launcher's own git where a repository's configuration can do nothing with it: the kernel
 * lets that git read, and neither write, make a socket, nor start any process or program.
 *
 * The inspector has threads and may start nothing, so a runner is a process of its own, forked
 * before any thread starts. Once it has started, it is safe to use from any thread.
 */
#pragma once

#include "sandbox/plan/plan.h"

enum { GIT_RUN_MAX_BYTES = 64 << 20, GIT_RUN_MAX_MEMORY = 2047 << 20 };

struct git_runner;

/* Starts no process. Borrows both. git is the first on search_path that plan does not let change.
 */
MUST_CHECK struct git_runner *git_runner_new(const struct plan *plan, const char *search_path);
/* For a process that will have threads, or confine itself. Otherwise the first run starts it. */
MUST_CHECK int git_runner_start(struct git_runner *runner, struct error *err);
/* The same for approvd itself, once it has threads. */
MUST_CHECK int git_runner_spawn(struct git_runner *runner, struct error *err);
/* Whether its process has ended, after which every run fails. */
bool git_runner_is_lost(const struct git_runner *runner);
void git_runner_free(struct git_runner *runner);

/* One git. Several can be under way at once. */
struct git_run {
	int pipes[3];        /* its output, its errors, and how it ended */
	struct buf output;   /* all of it, also after a failure */
	struct buf errors;   /* can quote any file that git read, so never to be shown */
	int status;          /* what it exited with, or -1 if it did not */
	int64_t deadline_ms; /* by clock_steady_ms(); git is killed then */
	struct error err;
};

/* arguments follow the program's name. env is all that git gets. A failure shows in the wait. */
void git_run_init(struct git_run *run, struct git_runner *runner, char *const *arguments,
		  char *const *env, int64_t deadline_ms);
/* Fails, filling run->err, unless git exited with 0. */
MUST_CHECK int git_run_wait(struct git_run *run);
void git_run_release(struct git_run *run);

/* git_process.c: the runner's process. plan is NULL if search_path is a folder that was found. */
/* The folder of the git to run, or "" if there is none, for the caller to free. */
MUST_CHECK char *git_process_find_folder(const struct plan *plan, const char *search_path);
/* What git_runner_spawn() starts. */
int git_process_job(char **args, struct error *err);
/* Serves the socket until that is closed. */
_Noreturn void git_process_serve(int socket, const struct plan *plan, const char *search_path);
