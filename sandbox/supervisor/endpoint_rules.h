/*
 * Keeps a run's copy of its endpoint's rules fresh, and hands it to those who match commands
 * against it. The rules pass through unread. A match only sends a command there, and the endpoint
 * decides.
 */
#pragma once

struct endpoint_rules;

/* All is borrowed, and outlives the rules. */
struct endpoint_rules_options {
	struct reviewer_client *client;
	struct inspector_client *inspector;
	struct exec_filter *filter;
	struct terminal *terminal; /* or NULL */
};

/* Fetches them, which blocks. Starts no thread. */
MUST_CHECK struct endpoint_rules *endpoint_rules_new(const struct endpoint_rules_options *options,
						     struct error *err);
/* False for an endpoint that is too old to give them. This and the rest accept NULL. */
bool endpoint_rules_are_given(const struct endpoint_rules *rules);
/* Starts to refresh them, once the sandbox is launched. */
MUST_CHECK int endpoint_rules_start(struct endpoint_rules *rules, struct error *err);
/* Refreshes them now if a verdict's policy is not the one that they came from. Never blocks. */
void endpoint_rules_note_policy(struct endpoint_rules *rules, const char *policy);
void endpoint_rules_free(struct endpoint_rules *rules);
