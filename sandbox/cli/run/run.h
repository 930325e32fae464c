/* What the files of `approvd run` and `approvd sandbox` share. */
#pragma once

#include "policy/config/config.h"
#include "sandbox/agents/agent.h"
#include "sandbox/cli/run/ca_files.h"

/* The command line of `approvd run` or `approvd sandbox`. Strings are borrowed from argv. */
struct run_request {
	struct config_source *source;
	struct agent_request agent; /* its cwd as it was given, or NULL; no config yet */
	const char *goal;
	bool dry_run;
	bool log_denials;
};

/* Returns the exit status, or -1. Call it before any thread starts. */
MUST_CHECK int run_execute(const struct run_request *request, struct error *err);

/* All that is settled before anything starts. Zeroed is empty. */
struct run_setup {
	char *cwd;
	struct config *config;
	struct policy *policy;
	struct exec_filter *filter;
	struct agent *agent;
	struct plan *plan;
	struct dotfiles *dotfiles; /* until the plan has them */
	struct ca_files ca_files;
	struct reviewer_client *client; /* NULL for a trial or a dry run */
	enum asking asking;
	json_t *credentials; /* what struct logins calls declared; NULL with no proxy */
	struct strlist env;  /* the command's, before the plan withholds any */
};

/*
 * Starts no process. Takes the endpoint's token out of this process's environment, so call it
 * before any thread starts. Release the setup on failure too.
 */
MUST_CHECK int run_setup_init(struct run_setup *setup, const struct run_request *request,
			      bool has_terminal, struct error *err);
void run_setup_release(struct run_setup *setup);
