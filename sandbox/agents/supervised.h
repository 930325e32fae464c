/*
 * The supervisor's end of the hook, under `run`. The kernel holds what crosses the boundary, so
 * this sends for review only what the kernel cannot judge. Whatever it is sent is evidence: any
 * process inside can call it. Safe from any thread.
 */
#pragma once

#include "sandbox/agents/agent.h"

struct supervised;

MUST_CHECK struct supervised *supervised_new(const struct agent_services *services);
void supervised_free(struct supervised *hook);
/*
 * The request is {"agent", "injected", "event"}, and may carry the transcript's descriptor.
 * Returns what the hook prints.
 */
MUST_CHECK json_t *supervised_answer(struct supervised *hook, const struct control_request *request,
				     struct error *err);
