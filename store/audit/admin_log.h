/*
 * What administrators did to a tenant's record. It is the tenant's thread with no subject and no
 * name, which no caller can address: so it is a hash chain, verify checks it, and copy takes it.
 * Pruning leaves it alone, or one prune could hide another.
 */
#pragma once

#include "store/audit.h"

#define ADMIN_LOG_ROLE "admin"

/* In the transaction of a batch: notes that the query's actor removed this many verdicts. */
MUST_CHECK int admin_log_add_prune(struct store *store, const struct audit_query *query,
				   const char *tenant, int64_t until_ms, int64_t removed,
				   struct error *err);
/*
 * Appends a row of the log to prunes, as {"tenant", "time", "by", "via", "until", "removed",
 * "head"}. The batches of one prune, and a run of retention's, become one item.
 */
void admin_log_list(json_t *prunes, const char *tenant, int64_t time_ms, const char *text,
		    const char *hash);
