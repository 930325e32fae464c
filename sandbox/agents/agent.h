/*
 * The agents of one run: what they need from the sandbox, and how one is started with approvd's
 * hook on. A plain command is the agent "generic", which needs nothing and is started as given.
 */
#pragma once

#include "policy/config/config.h"
#include "sandbox/agents/settings.h"
#include "sandbox/plan/plan.h"

struct agent_request {
	const struct config *config;
	struct strlist names; /* each --agent; with none, the command decides */
	char *const *argv;    /* the command as the user gave it */
	const char *cwd;      /* absolute */
	bool kontext;         /* --kontext and --numbat: that tool's hook must be there */
	bool numbat;
};

/* All that an adapter takes from the run. It is shown inside the sandbox. */
struct agent_options {
	int64_t timeout_s;          /* for the hook: longer than any review takes */
	enum web_search web_search; /* for one that the vendor runs */
	char *file_folder;          /* for adapter_add_file() */
};

struct agent {
	const char
		*name; /* the first with an adapter, else one with none; NULL for a plain command */
	bool has_hook;
	struct strlist names; /* all whose presets apply */
	const char *own_name; /* of the one that the command itself is, or NULL */
	bool wrapped;         /* the command is none of them, but a program that starts them */
	struct agent_options options;
	struct plan_preset preset;
	struct strlist argv; /* what to launch */
	struct strlist env;  /* NAME=value, to set inside */
	/* Domain patterns that its own process reaches unreviewed. */
	struct strlist hosts;
	/* Each variable that holds an API key, with an array of its vendor's hosts; or NULL. */
	json_t *keys;
	struct strlist model_urls;  /* from the user's own settings; a key may go to these too */
	struct strlist key_endings; /* by which it knows a key, and which the sandbox can read */
	/*
	 * The hooks in its settings, or NULL. Each has a "command", which is a shell line or an
	 * argv, and in the user's or the administrator's own settings its "event". Those come
	 * first. With "takes_payload" the agent adds one argument.
	 */
	json_t *hooks;
	struct strlist hook_lines; /* the shell lines by which it calls approvd's hook */
	struct strlist own_shells; /* patterns for the shell lines that it runs for its own ends */
	char *prompt;    /* a prompt that it will report, made of several arguments; or NULL */
	bool unattended; /* a plain command, or an agent that ends when its one prompt is done */
	struct strlist notes; /* lines to tell the user at the start */

	/* What agent_prepare() makes. */
	struct strlist folders;
	struct file_edits files;
	struct strlist links; /* symlinks, each to the target at the same position */
	struct strlist link_targets;
};

/*
 * Reads the environment and the agent's settings, and changes nothing. Fails on an unknown name, on
 * a flag that would switch the hook off, and when a tool that is required is missing.
 */
MUST_CHECK int agent_new(struct agent **result, const struct agent_request *request,
			 struct error *err);
void agent_free(struct agent *agent);
/* Makes the state folders that are missing. Call it before plan_new(), but not for a dry run. */
MUST_CHECK int agent_prepare(struct agent *agent, struct error *err);

/* An exec of an agent's program, inside a run. */
struct agent_exec {
	const char *name; /* one with an adapter */
	const char *program;
	char *const *argv;
	size_t first_argument; /* above 1 where an interpreter is given the program */
};

/*
 * From inside the sandbox, works out argv, env and unattended for that exec. Fails as agent_new()
 * does. The options are borrowed.
 */
MUST_CHECK int agent_new_inside(struct agent **result, const struct agent_exec *exec,
				const struct agent_options *options, struct error *err);
