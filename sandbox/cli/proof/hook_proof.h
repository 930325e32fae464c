/*
 * Proves a hook: starts the agent that is on the PATH, with the user's settings, in a throwaway
 * sandbox, and waits for approvd's hook to call. No model or reviewer is reached.
 */
#pragma once

#include "sandbox/agents/agent_version.h"

struct config_source;

enum proof_result {
	PROOF_FAILED,  /* the version is unknown, or the hook was not heard */
	PROOF_UNTRIED, /* no sandbox can be made here */
	PROOF_NO_AGENT,
	PROOF_HEARD,
};

struct hook_proof {
	enum proof_result result;
	struct error detail; /* one sentence, for each result */
	struct strlist hook; /* the argv of the hook that was heard */
};

/*
 * Tries the hook in the settings of the agent with this adapter, as they would be after edits. With
 * NULL for edits, tries the hook that `run` brings. Call it while the process has no threads.
 */
void hook_proof_init(struct hook_proof *proof, const char *name, const struct config_source *source,
		     const struct file_edits *edits);
void hook_proof_release(struct hook_proof *proof);
