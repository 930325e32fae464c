/*
 * The supervisor's end of the hook, under `run`. Whatever it is sent is evidence: any process
 * inside can call it. Safe from any thread.
 */
#pragma once

#include "sandbox/agents/agent.h"

struct supervised;

MUST_CHECK struct supervised *supervised_new(const struct agent_services *services,
					     bool unattended);
void supervised_free(struct supervised *hook);
/*
 * The request is {"agent", "injected", "event"}, and may carry the transcript's descriptor.
 * Returns what the hook prints.
 */
MUST_CHECK json_t *supervised_answer(struct supervised *hook, const struct control_request *request,
				     struct error *err);
