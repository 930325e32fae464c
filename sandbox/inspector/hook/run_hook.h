/*
 * Answers an agent's hook under `run`. Whatever it is sent is evidence: any process inside can call
 * the hook. Safe from any thread.
 */
#pragma once

#include "policy/rules/policy.h"
#include "sandbox/inspector/hook/event.h"
#include "sandbox/inspector/inspector_protocol.h"

#include <pthread.h>

/* Its owner fills all but the last. */
struct run_hook {
	const struct hook_format *(*find_format)(const char *agent);
	const struct plan *plan;
	struct policy *policy;
	const char *program; /* approvd's own path */
	bool unattended;

	pthread_mutex_t lock; /* for what follows; never held while the reviewer is waited for */
	json_t *state;        /* the conversation's */
	const struct hook_format
		*injected; /* of the agent whose injected hook has been heard from */
};

/* Serves one INSPECT_HOOK, up to its HOOK_DONE. Blocks while a review lasts. */
MUST_CHECK int run_hook_answer(struct run_hook *hook, struct message *request, int supervisor,
			       struct error *err);
