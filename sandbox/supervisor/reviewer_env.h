/*
 * The local reviewer's environment. It may run a program as its model, so no search path in it
 * leads to a place where a sandbox could leave code.
 */
#pragma once

#include "policy/base/doc.h"
#include "policy/base/hash.h"
#include "sandbox/plan/plan.h"

/* Fills settings from this process's environment, and adds the search paths that it kept to key. */
void reviewer_env_init(struct strlist *settings, const json_t *agent_api, const struct plan *plan,
		       struct hash *key);
