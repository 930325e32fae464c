/*
 * Keeps a run's copy of its endpoint's rules fresh, and hands it to those who match commands
 * against it. The rules pass through unread. A match only sends a command there, and the endpoint
 * decides.
 */
#pragma once

struct endpoint_rules;
struct helper;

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
/*
 * Until they are started: the hash of the policy that they came from, or NULL for an endpoint that
 * is too old to give them. This and the rest accept NULL.
 */
const char *endpoint_rules_policy(const struct endpoint_rules *rules);
/* Once the sandbox is launched: refreshes them in time, and whenever that eventfd has a count. */
MUST_CHECK int endpoint_rules_start(struct endpoint_rules *rules, struct helper *finder,
				    int changed, struct error *err);
void endpoint_rules_free(struct endpoint_rules *rules);
