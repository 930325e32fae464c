/*
 * The monitor: a process that keeps the user's authority for a confined reviewer. It starts the
 * command providers, and opens the files of a reload. It reads the configuration for itself, and
 * does neither unless that names the command or the file. A request is one fixed struct.
 *
 * A process has at most one. What any configuration has named stays allowed until it ends, since a
 * review keeps its policy, and a broken file keeps the last good one.
 */
#pragma once

#include "policy/config/model_choice.h"
#include "reviewer/loop.h"

/* Written to a command's socket when it has ended. */
struct monitor_result {
	int status;         /* as from waitpid() */
	struct error error; /* its text is empty unless it could not start */
};

/* The descriptors of a request. The last four are files, and only a command has them. */
enum {
	MONITOR_REPLY,
	MONITOR_INSTRUCTIONS,
	MONITOR_PROMPT,
	MONITOR_STDOUT,
	MONITOR_STDERR,
	MONITOR_FDS
};

struct monitor_options {
	const struct config *config;
	const struct config_source
		*source; /* what it was loaded from; NULL if it is never reloaded */
	const char *agent;
};

/* Forks it, so call it before any thread. With a source, buf_read_file() then goes through it. */
MUST_CHECK int monitor_start(struct loop *loop, const struct monitor_options *options,
			     struct error *err);
/* As the loop has last seen. */
bool monitor_has_died(void);
/* Never blocks. Returns a socket for the result; closing it kills the command. Sets
 * fds[MONITOR_REPLY]. */
MUST_CHECK int monitor_run(const struct model_choice *choice, int fds[MONITOR_FDS],
			   struct error *err);
