/*
 * Attribution: from a process in the sandbox to "that command", by the execs that led to it. Under
 * an agent a command is one tool call, or a shell that the agent starts outside any. Otherwise it
 * is the highest program that is not a shell, with all that it starts. This informs the reviewer
 * and bounds a grant's life; it is no boundary between processes. Process ids are the supervisor's.
 * Safe from any thread.
 */
#pragma once

#include "policy/action.h"
#include "sandbox/supervisor/exec/image.h"
#include "sandbox/supervisor/grant/grants.h"

/* The commands of one run. */
struct commands;

/* A snapshot for one request, which its holder owns. Zeroed is empty. */
struct command {
	pid_t pid;   /* of the process that asked */
	pid_t turn;  /* see asker/turns.h */
	char id[33]; /* the record's command_id; the same for all of its processes */
	size_t step; /* its number in the journal, if it is described */
	char *shell; /* a tool call's command line; when NULL, argv is the command */
	struct strlist argv;
	char *cwd;
	/* For evidence_gather(). NULL if unknown, or if its name may not say what it does. */
	char *executable;
	struct strlist variables; /* that it got inside, and that may change what it runs */
	struct image *image;      /* of the process itself */
	bool agents_own;          /* of an agent with a hook, outside any tool call */
	bool unannounced; /* it has a line, but no tool call whose result could explain a refusal */
	const json_t *hook;    /* as in struct step */
	struct grants *grants; /* of the process's program and subcommand within the command */
};

/* What the pointers name must outlive the commands. */
struct commands_options {
	struct running_agent *own; /* the run's command; it has no name unless that is an agent */
	/* Patterns for the shell lines that the agent runs for its own ends. */
	const struct strlist *own_shells;
	const json_t *hooks;        /* as in struct agent */
	struct asker_client *asker; /* for the commands that the user types; or NULL */
	struct journal *journal;    /* is told of the steps; or NULL */
};

MUST_CHECK struct commands *commands_new(const struct commands_options *options);
/* Names the environment that the run's command got. */
void commands_set_env(struct commands *commands, char *const *env);
void commands_free(struct commands *commands);

/* An exec that is held. */
struct held_exec {
	struct sighting caller; /* without its image */
	struct image *image;    /* that it would start; the holder has a reference */
	/* It starts a command of the agent's that no hook has shown, so nothing has judged it. */
	bool unjudged;
	char *typed; /* the user's message whose command it starts, or NULL; the holder frees it */
	bool by_agent; /* the caller runs the agent's own program */
};

enum exec_origin {
	EXEC_INSIDE,    /* of a process that the sandbox has started */
	EXEC_LAUNCH,    /* of the run's own command */
	EXEC_ESCALATED, /* of the command of an escalation */
};

/* Finds where an exec belongs, and takes what exec holds. Fails when the thread has gone. */
MUST_CHECK int commands_place_exec(struct commands *commands, pid_t thread, struct exec *exec,
				   enum exec_origin origin, struct held_exec *held);
/* Call it before that exec is let continue. */
void commands_expect_exec(struct commands *commands, const struct held_exec *held);
/* Adds the command lines above an image that reviews have allowed. */
void commands_list_reviewed(struct commands *commands, const struct image *image,
			    struct strlist *lines);
/* A review has allowed the step that an image begins, and with it an array of actions. */
void commands_allow_step(struct commands *commands, struct image *image, json_t *actions);

/* Fails when the process, or thread, has gone. */
MUST_CHECK int commands_find(struct commands *commands, pid_t pid, struct command *command,
			     struct error *err);
/* The same without argv, cwd and executable, and so in a time that a long argv does not add to. */
MUST_CHECK int commands_find_grants(struct commands *commands, pid_t pid, struct command *command,
				    struct error *err);
/* As commands_find(), for whoever holds the other end of a TCP connection accepted inside. */
MUST_CHECK int commands_find_peer(struct commands *commands, int connection,
				  struct command *command, struct error *err);
/* As commands_find(), for an exec that is held. */
void commands_find_image(struct commands *commands, struct image *image, struct command *command);
void command_release(struct command *command);
/* Sets "command" and "cwd" in an action. */
void command_describe(const struct command *command, json_t *action);
/* The arguments of the program that asks, as a new array; NULL if that is the command itself. */
MUST_CHECK json_t *command_describe_caller(const struct command *command);

/* The journal's number for the step that a thread works in; 0 if it has gone. */
size_t commands_number_step(struct commands *commands, pid_t thread);
/* Whether the thread is of an agent's own process. */
bool commands_is_agents(struct commands *commands, pid_t thread);

/*
 * A reference to the agent whose hook a process is: the one that it is below, or else the run's own
 * command. NULL for a process within one of an agent's commands, or that may be.
 */
MUST_CHECK struct running_agent *commands_find_agent(struct commands *commands, pid_t pid,
						     bool sees_execs);
/*
 * Announces a tool call just before the agent runs it. The shell that the agent then starts with
 * that line belongs to it. shell is NULL for a tool that the agent performs itself, and the agent's
 * own processes then belong to the call while it lasts. allowed is NULL unless the call was
 * reviewed. It is then an array of the file and network actions that the review named: they become
 * the call's first grants, so that nothing is asked twice.
 */
void commands_begin_call(struct commands *commands, const struct running_agent *agent,
			 const char *id, const char *shell, const char *cwd, json_t *allowed,
			 size_t number, bool deletes_freely);
/*
 * Begins a step in the journal for any tool call that may change a file. What the agent's own
 * process changes belongs to the latest. Returns the number for commands_begin_call().
 */
size_t commands_number_call(struct commands *commands, struct running_agent *agent,
			    const char *label);
/* Ends a call and its grants; with a NULL id, all the agent's. What it left running is asked anew.
 */
void commands_end_call(struct commands *commands, const struct running_agent *agent,
		       const char *id);
