/*
 * The policy of each tenant. The default tenant's is the server's own configuration, whose
 * [server.tenants] names the others' files. A tenant changes to a new policy whole or not at all:
 * when its files are broken it keeps the last good one. Loop thread only.
 */
#pragma once

#include "reviewer/engine/tenant_policy.h"
#include "store/store.h"

struct tenant {
	struct tenant_policy *policy; /* NULL until its files have loaded once */
	char tried[HASH_HEX_SIZE];
	char seen[HASH_HEX_SIZE];
	bool broken;
};

/* The caller sets the first group, which is borrowed, and zeroes the rest. */
struct tenants {
	struct loop *loop;
	const struct config_source *source;
	const char *file;  /* the file that source leads to */
	const char *agent; /* see tenant_policy_new() */
	bool hosted;       /* load the named tenants too, and follow changes to the files */

	size_t broken; /* how many run on an old policy, or have none */
	struct tenant own;
	struct map named;
	struct loop_timer timer;
};

/* Fails if any tenant's files are broken. Release it then too. */
MUST_CHECK int tenants_init(struct tenants *tenants, struct error *err);
void tenants_release(struct tenants *tenants);
/* Borrowed until the loop's next turn; NULL if unknown. A NULL name gives the server's own. */
struct tenant_policy *tenants_find(const struct tenants *tenants, const char *name);
const struct config *tenants_config(const struct tenants *tenants, const char *name);
/* Reads every file again, changed or not, and logs the outcome. */
void tenants_reload(struct tenants *tenants);
