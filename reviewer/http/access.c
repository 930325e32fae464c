#include "reviewer/http/access.h"

#include "policy/base/clock.h"
#include "policy/base/map.h"
#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "reviewer/engine/clerk.h"
#include "reviewer/http/tenants.h"

#include <pwd.h>
#include <unistd.h>

struct access {
	struct loop *loop;
	struct clerk *clerk;
	/* By the token's hash, so that the time of a look-up tells nothing about the token. */
	struct map leases;
};

struct lease {
	struct access *access;
	char key[HASH_HEX_SIZE];
	char text[TOKEN_TEXT_SIZE];
	struct clerk_job job;
	struct access_request *waiting; /* not NULL while the store is being asked */
	struct token token;
	int found;
	int64_t ends_ms;
	struct loop_timer timer;
};

static void lease_free(void *arg)
{
	struct lease *lease = arg;

	loop_stop_timer(lease->access->loop, &lease->timer);
	free(lease);
}

static void lease_end(void *arg)
{
	struct lease *lease = arg;

	map_remove(&lease->access->leases, lease->key);
	lease_free(lease);
}

static int look_up(void *arg, struct store *store, struct error *err)
{
	struct lease *lease = arg;
	int64_t now = clock_wall_ms(), began = clock_steady_ms(), span = ACCESS_LEASE_MS;

	lease->found = token_check(store, lease->text, now, &lease->token, err);
	if (lease->found > 0 && lease->token.expires_ms && lease->token.expires_ms - now < span)
		span = lease->token.expires_ms - now;
	lease->ends_ms = began + span;
	return lease->found < 0 ? -1 : 0;
}

static void looked_up(void *arg, const struct error *failure)
{
	struct lease *lease = arg;
	bool good = !failure && lease->found > 0;

	while (lease->waiting) {
		struct access_request *request = lease->waiting;

		lease->waiting = request->next;
		request->done(request->arg, good ? &lease->token : NULL, failure);
	}
	if (good)
		loop_start_timer(lease->access->loop, &lease->timer, ACCESS_LEASE_MS);
	else
		lease_end(lease);
}

static struct lease *find_lease(struct access *access, const char *text)
{
	char key[HASH_HEX_SIZE];
	struct lease *lease;

	hash_bytes(text, strlen(text), key);
	lease = map_get(&access->leases, key);
	if (lease)
		return lease;
	lease = mem_alloc(sizeof(*lease));
	*lease = (struct lease){
		.access = access,
		.job = { .run = look_up, .done = looked_up, .arg = lease },
		.timer = { .fire = lease_end, .arg = lease },
	};
	memcpy(lease->key, key, sizeof(key));
	text_copy(lease->text, sizeof(lease->text), text);
	map_put(&access->leases, key, lease);
	return lease;
}

void access_check(struct access *access, const char *text, struct access_request *request)
{
	struct lease *lease = strlen(text) < TOKEN_TEXT_SIZE ? find_lease(access, text) : NULL;

	if (!lease || (!lease->waiting && clock_steady_ms() < lease->ends_ms)) {
		request->done(request->arg, lease ? &lease->token : NULL, NULL);
		return;
	}
	request->next = lease->waiting;
	lease->waiting = request;
	if (request->next)
		return;
	loop_stop_timer(access->loop, &lease->timer);
	clerk_submit(access->clerk, &lease->job);
}

struct access *access_new(struct loop *loop, const char *location, struct error *err)
{
	struct clerk *clerk = clerk_new(loop, location, STORE_READ, err);
	struct access *access;

	if (!clerk)
		return NULL;
	access = mem_alloc(sizeof(*access));
	access->loop = loop;
	access->clerk = clerk;
	return access;
}

void access_free(struct access *access)
{
	if (!access)
		return;
	clerk_free(access->clerk);
	map_release(&access->leases, lease_free);
	free(access);
}

void access_owner(struct token *token)
{
	struct passwd account, *found = NULL;
	char strings[4096];

	*token = (struct token){ .id = "local", .role = ROLE_ADMIN, .tenant = TENANT_DEFAULT };
	getpwuid_r(geteuid(), &account, strings, sizeof(strings), &found);
	if (found)
		text_copy(token->subject, sizeof(token->subject), found->pw_name);
	else
		snprintf(token->subject, sizeof(token->subject), "uid-%u", geteuid());
}
