/*
 * The policy of each tenant. The default tenant's is the server's own configuration, whose
 * [server.tenants] names the others' files. A tenant changes to a new policy whole or not at all:
 * when its files are broken it keeps the last good one. Loop thread only.
 */
#pragma once

#include "reviewer/engine/tenant_policy.h"
#include "store/store.h"

struct tenants;

struct tenants_options {
	const struct config_source *source; /* borrowed */
	const char *file;                   /* the file that source leads to */
	const char *agent;                  /* see tenant_policy_new() */
	bool hosted; /* load the named tenants too, and follow changes to the files */
};

/* Fails if any tenant's files are broken. */
MUST_CHECK struct tenants *tenants_new(struct loop *loop, const struct tenants_options *options,
				       struct error *err);
void tenants_free(struct tenants *tenants);
/* Borrowed until the loop's next turn; NULL if unknown. A NULL name gives the server's own. */
struct tenant_policy *tenants_find(const struct tenants *tenants, const char *name);
/* Reads every file again, changed or not, and logs the outcome. */
void tenants_reload(struct tenants *tenants);
/* How many tenants run on an old policy, or have none, because their files are broken. */
size_t tenants_broken(const struct tenants *tenants);
