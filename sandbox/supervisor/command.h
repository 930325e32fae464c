/*
 * Attribution: from a process in the sandbox to "that command". Under an agent it is one tool call;
 * otherwise the highest ancestor that is not a shell, or else the process itself. It informs the
 * reviewer and bounds a grant's life; it is no boundary between processes. Process ids are the
 * supervisor's. Safe from any thread.
 */
#pragma once

#include "policy/action.h"
#include "sandbox/supervisor/grant/grants.h"

/* The commands of one run. */
struct commands;

/* A snapshot for one request, which its holder owns. Zeroed is empty. */
struct command {
	pid_t pid;   /* of the process that asked */
	char id[33]; /* the record's command_id; the same for all of its processes */
	char *shell; /* a tool call's command line; when NULL, argv is the command */
	struct strlist argv;
	char *cwd;
	/* For evidence_gather(). NULL if unknown, or if its name may not say what it does. */
	char *executable;
	bool agents_own;       /* an agent's own process, outside any tool call */
	char *tool_call;       /* the id of the tool call that it belongs to, or NULL */
	struct grants *grants; /* shared by the command's processes; they end with it */
};

MUST_CHECK struct commands *commands_new(bool under_agent);
/*
 * Names the process that the run launched, and the environment that it got. From then on, no orphan
 * is taken for the agent.
 */
void commands_set_main(struct commands *commands, pid_t pid, char *const *env);
void commands_free(struct commands *commands);

/* Fails when the process, or thread, has gone. */
MUST_CHECK int commands_find(struct commands *commands, pid_t pid, struct command *command,
			     struct error *err);
/* The same without argv, cwd and executable, and so in a time that a long argv does not add to. */
MUST_CHECK int commands_find_grants(struct commands *commands, pid_t pid, struct command *command,
				    struct error *err);
/* As commands_find(), for whoever holds the other end of a TCP connection accepted inside the
 * sandbox. */
MUST_CHECK int commands_find_peer(struct commands *commands, int connection,
				  struct command *command, struct error *err);
void command_release(struct command *command);
/* Sets "command" and "cwd" in an action. */
void command_describe(const struct command *command, json_t *action);

/*
 * Announces a tool call just before the agent runs it. Processes that start before it ends belong
 * to it; among calls that overlap, the command line decides. shell is NULL for a tool that the
 * agent performs itself, and the agent's own processes then belong to the call while it lasts.
 * allowed, which may be NULL, is an array of file and network actions that the hook's review named
 * and allowed: they become the call's first grants, so that nothing is asked twice.
 */
void commands_begin_call(struct commands *commands, const char *id, const char *shell,
			 const char *cwd, const json_t *allowed);
/* Ends a call and its grants; with a NULL id, every call. What it left running is asked anew. */
void commands_end_call(struct commands *commands, const char *id);
