/*
 * The part of a tenant's policy that can hold a command inside a sandbox, as an endpoint gives it
 * out at GET /v1/rules. It decides nothing: it tells a run which commands to send there. It has no
 * allow rule, so it holds at least what the whole policy does. No I/O.
 */
#pragma once

#include "policy/config/config.h"
#include "policy/rules/policy.h"

/* With more, a list of them would be over JSONX_MAX_VALUES. */
enum { TENANT_RULES_MAX_PROGRAMS = 70000 };

/* Never changed once it is loaded; safe from any thread. */
struct tenant_rules {
	struct config config; /* only its wrappers and projects */
	struct policy policy;
};

/* A new {"version", "rules", "builtin_rules", "wrappers", "untrusted"}; see docs/api.md. */
MUST_CHECK json_t *tenant_rules_describe(const struct policy *policy);
/* From such an object, which may have more members. */
MUST_CHECK int tenant_rules_load(struct tenant_rules **result, const json_t *json,
				 struct error *err);
void tenant_rules_free(struct tenant_rules *rules);
/*
 * A new object of each rule's first words. For each it has the second words, or none if the program
 * is to be looked at whatever follows it.
 */
MUST_CHECK json_t *tenant_rules_list_programs(const struct tenant_rules *rules);
