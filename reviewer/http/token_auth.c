#include "reviewer/http/token_auth.h"

#include <pwd.h>

struct lease {
	struct token_auth *auth;
	char key[HASH_HEX_SIZE];
	char text[TOKEN_TEXT_SIZE];
	struct store_job job;
	struct token_auth_request *waiting;
	bool asking; /* the store; the next three are the store thread's meanwhile */
	struct token token;
	int found;
	int64_t ends_ms;
	struct loop_timer timer; /* the time-out while asking, else the lease's end */
};

static void lease_free(void *arg)
{
	struct lease *lease = arg;

	loop_stop_timer(lease->auth->loop, &lease->timer);
	free(lease);
}

static int look_up(void *arg, struct store *store, struct error *err)
{
	struct lease *lease = arg;
	int64_t now = clock_wall_ms(), began = clock_steady_ms(), span = TOKEN_LEASE_MS;

	lease->found = token_check(store, lease->text, now, &lease->token, err);
	if (lease->found > 0 && lease->token.expires_ms && lease->token.expires_ms - now < span)
		span = lease->token.expires_ms - now;
	lease->ends_ms = began + span;
	return lease->found < 0 ? -1 : 0;
}

static void wait_for_store(struct lease *lease, struct token_auth_request *request)
{
	struct token_auth *auth = lease->auth;

	if (!lease->waiting)
		loop_start_timer(auth->loop, &lease->timer, TOKEN_CHECK_TIMEOUT_MS);
	request->next = lease->waiting;
	lease->waiting = request;
	if (lease->asking)
		return;
	lease->asking = true;
	store_thread_submit(auth->thread, &lease->job);
}

/* A request that came after the lease ran out needs a new look-up: it may be revoked by now. */
static void answer_waiting(struct lease *lease, bool good, const struct error *failure)
{
	const struct token token = good ? lease->token : (struct token){ 0 };
	int64_t ends_ms = good ? lease->ends_ms : INT64_MAX;
	struct token_auth_request *request = lease->waiting, *next;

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
	if (!good)
		lease->ends_ms = 0;
	loop_start_timer(lease->auth->loop, &lease->timer, good ? TOKEN_LEASE_MS : 0);
	answer_waiting(lease, good, failure);
}

static void on_time(void *arg)
{
	struct lease *lease = arg;
	struct error failure;

	if (!lease->asking) {
		map_remove(&lease->auth->leases, lease->key);
		lease_free(lease);
		return;
	}
	error_fill(&failure, 0, "the store did not answer in %d s", TOKEN_CHECK_TIMEOUT_MS / 1000);
	answer_waiting(lease, false, &failure);
}

static struct lease *find_lease(struct token_auth *auth, const char *text)
{
	char key[HASH_HEX_SIZE];

	hash_bytes(text, strlen(text), key);
	struct lease *lease = map_get_or_add(&auth->leases, key, sizeof(*lease));
	if (lease->auth)
		return lease;
	*lease = (struct lease){
		.auth = auth,
		.job = { .run = look_up, .done = looked_up, .arg = lease },
		.timer = { .fire = on_time, .arg = lease },
	};
	memcpy(lease->key, key, sizeof(key));
	text_copy(lease->text, sizeof(lease->text), text);
	return lease;
}

void token_auth_check(struct token_auth *auth, const char *text, struct token_auth_request *request)
{
	struct lease *lease = strlen(text) < TOKEN_TEXT_SIZE ? find_lease(auth, text) : NULL;

	request->asked_ms = clock_steady_ms();
	if (!lease || (!lease->asking && request->asked_ms < lease->ends_ms))
		request->done(request->arg, lease ? &lease->token : NULL, NULL);
	else
		wait_for_store(lease, request);
}

int token_auth_init(struct token_auth *auth, struct loop *loop, const char *db, struct error *err)
{
	*auth = (struct token_auth){ loop, .thread = store_thread_new(loop, db, STORE_READ, err) };
	return auth->thread ? 0 : -1;
}

void token_auth_release(struct token_auth *auth)
{
	store_thread_free(auth->thread);
	map_release(&auth->leases, lease_free);
}

void token_auth_owner(struct token *token)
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
