/* Whether a command is one that the run's endpoint must see. Safe from any thread. */
#pragma once

#include "policy/base/message.h"
#include "policy/rules/tenant_rules.h"

struct inspector;
struct tool_call;

struct endpoint_match {
	pthread_rwlock_t lock;
	struct tenant_rules *rules; /* NULL if the endpoint gives none */
};

/* Takes json, which may be NULL, in place of the rules so far. Those stay if it fails. */
MUST_CHECK int endpoint_match_set(struct endpoint_match *match, json_t *json, struct error *err);
/* Serves one INSPECT_TENANT_RULES. */
MUST_CHECK int endpoint_match_answer(struct endpoint_match *match, struct message *request,
				     int supervisor, struct error *err);
/* The rules, which stay until the unlock; or NULL if there are none. Unlock either way. */
const struct policy *endpoint_match_lock(struct endpoint_match *match);
void endpoint_match_unlock(struct endpoint_match *match);
/*
 * Whether an agent's command that stays inside need not be sent: there is no endpoint, or its rules
 * are known and hold nothing of the command or of the scripts that it names.
 */
bool endpoint_match_spares(const struct inspector *inspector, const struct tool_call *call);
