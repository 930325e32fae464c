/*
 * The monitor: a process that keeps the user's authority for a confined reviewer. It starts the
 * command providers, and opens the files of a reload. It reads the configuration for itself, and
 * does neither unless that names the command or the file. A request is one name of a fixed size.
 *
 * A process has at most one. What any configuration has named stays allowed until it ends, since a
 * review keeps its policy, and a broken file keeps the last good one.
 */
#pragma once

#include "policy/config/model_choice.h"
#include "reviewer/loop.h"
#include "reviewer/model/answer.h"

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
	const struct config_source *source; /* of config; NULL if that is never reloaded */
	const char *agent;
};

/* Forks it, so call it before any thread. With a source, buf_read_file() then goes through it. */
MUST_CHECK int monitor_start(struct loop *loop, const struct monitor_options *options,
			     struct error *err);
/* As the loop has last seen. */
bool monitor_has_died(void);
/* Never blocks. Sets fds[MONITOR_REPLY]. The result comes on the socket that it returns. */
MUST_CHECK int monitor_run(const struct model_choice *choice, int fds[MONITOR_FDS],
			   struct error *err);

/*
 * In the monitor. Blocks until the command ends or that socket is closed, then kills its process
 * group. Returns its wait status, or -1. It changes the working folder and leaves memory and
 * descriptors behind, so the process must then end.
 */
MUST_CHECK int command_runner_run(const struct model_choice *choice, const int fds[MONITOR_FDS],
				  struct error *err);

/* On the loop. NULL if it cannot start. done is called once; the command is then gone. */
MUST_CHECK struct model_command *model_command_start(struct loop *loop,
						     const struct model_choice *choice,
						     const struct question *question,
						     answer_done *done, void *arg,
						     struct error *err);
/* Kills it, with its process group, and does not call done. Accepts NULL. */
void model_command_cancel(struct model_command *command);
