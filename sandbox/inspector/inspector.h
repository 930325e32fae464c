/*
 * The inspector: the process that reads shell, hook events, transcripts and the disk for one run.
 * It has the sandbox's own view of the files, read-only, and no network, nor a secret that the
 * sandbox cannot read. It starts no program itself: git_runner.h runs git for it. Each request has
 * a thread of its own.
 */
#pragma once

#include "policy/rules/policy.h"
#include "sandbox/inspector/endpoint_match.h"
#include "sandbox/inspector/evidence/evidence.h"
#include "sandbox/inspector/hook/event.h"
#include "sandbox/inspector/inspector_protocol.h"
#include "sandbox/inspector/repository_search.h"

enum { INSPECTOR_MAX_CONVERSATIONS = 256 }; /* the one that was silent longest is forgotten */

struct inspector {
	const struct hook_format *(*find_format)(const char *agent);
	struct plan plan;
	struct config config;
	struct git_runner *git;
	struct policy *policy;
	struct endpoint_match *endpoint_match;
	struct journal_follower *journal; /* NULL if nothing is kept */
	const char *no_journal;           /* and then why */
	const char *program;              /* approvd's own path */
	struct repository_search search;
	pthread_mutex_t secrets_lock;
	struct strlist secret_files; /* those found or named so far */
	bool has_sought_secrets;     /* below the top of the workspace, which is done once */

	pthread_mutex_t lock;    /* for what follows; never held while the reviewer is waited for */
	json_t *states;          /* each conversation's, by agent and session, the latest last */
	json_t *asked;           /* evidence that waits for an escalation; see ask_rules.h */
	struct strlist injected; /* the agents whose injected hook has called */
};

/* For one look at an action. The caller frees its repositories. */
MUST_CHECK struct evidence_view inspector_view(const struct inspector *inspector);
/* A new list of the secret values on disk, as in secret_sources.h. named, an array, may be NULL. */
MUST_CHECK json_t *inspector_list_secrets(struct inspector *inspector, const json_t *named);
/* For the launch: adds all that the inspector gets of the launcher's environment. */
void inspector_env_build(struct strlist *env, const struct plan *plan);
/* Serves the supervisor on stdin. find_format gives an agent's by its name, or NULL. */
_Noreturn void inspector_serve(const struct hook_format *(*find_format)(const char *agent));
/* Serves one INSPECT_HOOK, up to its HOOK_DONE. Blocks while a review lasts. */
MUST_CHECK int run_hook_answer(struct inspector *inspector, struct message *request, int supervisor,
			       struct error *err);
/* Serves one INSPECT_EXEC or INSPECT_STEP. */
MUST_CHECK int exec_rules_answer(const struct inspector *inspector, struct message *request,
				 int supervisor, struct error *err);
/* Whether the repository at top has git run a writable file that is not in a .git. */
bool control_paths_names_writable(const struct inspector *inspector, const char *top);
/* Serves one INSPECT_CONTROLS. */
MUST_CHECK int control_paths_answer(const struct inspector *inspector, struct message *request,
				    int supervisor, struct error *err);
