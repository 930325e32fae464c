/*
 * The agent of one run: what it needs from the sandbox, and how it is started with approvd's hook
 * on. A plain command is the agent "generic", which needs nothing and is started as given.
 */
#pragma once

#include "sandbox/agents/settings.h"
#include "sandbox/backend/placeholders.h"

struct config;

struct agent_request {
	const struct config *config;
	const char *name;  /* --agent, or NULL to go by the command's name */
	char *const *argv; /* the command as the user gave it */
	const char *cwd;   /* absolute */
	bool kontext;      /* --kontext and --numbat: that tool's hook must be there */
	bool numbat;
};

struct agent {
	const char *name; /* NULL for a plain command, and for a preset with no adapter */
	struct plan_preset preset;
	struct strlist argv; /* what to launch */
	struct strlist env;  /* NAME=value, to set inside */
	/* Domain patterns that its own process reaches unreviewed; without a hook, all do. */
	struct strlist hosts;
	char *prompt;    /* a prompt that it will report, made of several arguments; or NULL */
	bool unattended; /* a plain command, or an agent that ends when its one prompt is done */
	struct strlist notes; /* lines to tell the user at the start */

	/* What agent_prepare() makes. */
	struct strlist folders;
	struct file_edits files;
	struct strlist run_folders; /* empty, and there only while the run lasts */
	struct placeholders held;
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
