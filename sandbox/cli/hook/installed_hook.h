/*
 * The hook without `run`. The agent keeps its own sandbox and prompts: approvd applies its rules
 * before each call, and answers where the agent would ask a person or its own reviewer.
 */
#pragma once

#include "policy/config/config.h"
#include "sandbox/inspector/hook/event.h"

/* With shadow, each record says so. Whether the reply is then printed is up to the caller. */
MUST_CHECK int installed_hook_answer(const struct hook_format *format, const struct event *event,
				     const struct config_source *source, bool shadow,
				     struct reply *reply, struct error *err);
