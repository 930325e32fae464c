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
	size_t asking;
};

struct lease {
	struct access *access;
	char key[HASH_HEX_SIZE];
	char text[TOKEN_TEXT_SIZE];
	struct clerk_job job;
	struct access_request *waiting;
	bool asking; /* the store; the next three are the clerk's meanwhile */
	struct token token;
	int found;
	int64_t ends_ms;
	struct loop_timer timer; /* for the patience while asking, else for the lease's end */
};

static void lease_free(void *arg)
{
	struct lease *lease = arg;

	loop_stop_timer(lease->access->loop, &lease->timer);
	free(lease);
}

static void lease_end(struct lease *lease)
{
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

static void wait_for_store(struct lease *lease, struct access_request *request)
{
	struct access *access = lease->access;

	if (!lease->waiting)
		loop_start_timer(access->loop, &lease->timer, ACCESS_PATIENCE_MS);
	request->next = lease->waiting;
	lease->waiting = request;
	if (lease->asking)
		return;
	lease->asking = true;
	access->asking++;
	clerk_submit(access->clerk, &lease->job);
}

/* A good answer that was slow to come says nothing of those who asked after its lease. */
static void answer_waiting(struct lease *lease, bool good, const struct error *failure)
{
	const struct token token = good ? lease->token : (struct token){ 0 };
	int64_t ends_ms = good ? lease->ends_ms : INT64_MAX;
	struct access_request *request = lease->waiting, *next;

	for (lease->waiting = NULL; request; request = next) {
		next = request->next;
		if (request->asked_ms < ends_ms)
			request->done(request->arg, good ? &token : NULL, failure);
		else
			wait_for_store(lease, request);
	}
}

static void looked_up(void *arg, const struct error *failure)
{
	struct lease *lease = arg;
	bool good = !failure && lease->found > 0;

	lease->asking = false;
	lease->access->asking--;
	if (!good)
		lease->ends_ms = 0;
	loop_start_timer(lease->access->loop, &lease->timer, good ? ACCESS_LEASE_MS : 0);
	answer_waiting(lease, good, failure);
}

static void on_time(void *arg)
{
	struct lease *lease = arg;
	struct error failure;

	if (!lease->asking) {
		lease_end(lease);
		return;
	}
	error_fill(&failure, 0, "the store did not answer in %d s", ACCESS_PATIENCE_MS / 1000);
	answer_waiting(lease, false, &failure);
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
		.timer = { .fire = on_time, .arg = lease },
	};
	memcpy(lease->key, key, sizeof(key));
	text_copy(lease->text, sizeof(lease->text), text);
	map_put(&access->leases, key, lease);
	return lease;
}

void access_check(struct access *access, const char *text, struct access_request *request)
{
	struct lease *lease = strlen(text) < TOKEN_TEXT_SIZE ? find_lease(access, text) : NULL;

	request->asked_ms = clock_steady_ms();
	if (!lease || (!lease->asking && request->asked_ms < lease->ends_ms))
		request->done(request->arg, lease ? &lease->token : NULL, NULL);
	else
		wait_for_store(lease, request);
}

bool access_busy(const struct access *access)
{
	return access && access->asking > 0;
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
