/*
 * Prunes each tenant of what is past its own retention: at the start, then hourly. Only the
 * reviewer that owns the store may run it. Loop thread only.
 */
#pragma once

#include "policy/config/config.h"
#include "reviewer/engine/store_thread.h"

struct retention;

/*
 * The tenant's present configuration, or NULL if this reviewer has none: its rows then stay. With a
 * NULL tenant, the reviewer's own.
 */
typedef const struct config *retention_lookup(void *arg, const char *tenant);

/* Appends the tenants that a server's configuration covers. */
void retention_list_tenants(const struct config *server, struct strlist *names);
/* The tenant's own setting, or else the server's. 0 keeps everything. */
int64_t retention_days(const struct config *server, const struct config *tenant);

/* store thread is the writing one. actor, who runs the reviewer, is borrowed. */
MUST_CHECK struct retention *retention_new(struct loop *loop, struct store_thread *thread,
					   const char *actor, retention_lookup *lookup, void *arg);
/* Only when the thread is not busy. */
void retention_free(struct retention *retention);
