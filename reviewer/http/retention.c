/*
 * Prunes each tenant of what is past its own retention: at the start, then hourly. A tenant that
 * has no policy here keeps its rows. Loop thread only.
 */
#include "reviewer/http/server.h"

enum { BETWEEN_BATCHES_MS = 20, BETWEEN_ROUNDS_MS = 3600 * 1000 };

void retention_list_tenants(const struct config *server, struct strlist *names)
{
	const char *name;
	json_t *file;

	if (!json_object_get(server->server.tenants, TENANT_DEFAULT))
		strlist_add(names, TENANT_DEFAULT);
	json_object_foreach (server->server.tenants, name, file)
		strlist_add(names, name);
}

int64_t retention_days(const struct config *server, const struct config *tenant)
{
	bool has_own = json_object_get(json_object_get(tenant->json, "audit"), "retention_days");

	return (has_own ? tenant : server)->retention_days;
}

static int prune_batch(void *arg, struct store *store, struct error *err)
{
	struct retention *retention = arg;
	struct audit_answer answer = { 0 };
	json_t *result = NULL;

	if (audit_prune(store, &retention->query, &answer, err) == 0)
		result = audit_answer_parse(&answer, err);
	retention->more = jsonx_get_flag(result, "more");
	buf_release(&answer.body);
	json_decref(result);
	return result ? 0 : -1;
}

/* A store that fails is reported by the reviews that need it; pruning just tries again later. */
static void batch_done(void *arg, const struct error *err)
{
	struct retention *retention = arg;

	if (err || !retention->more) {
		retention->done++;
		retention->days = 0;
	}
	loop_start_timer(retention->server->loop, &retention->timer, BETWEEN_BATCHES_MS);
}

/* The setting is read before each batch, so that a reload stops a prune that is under way. */
static bool prepare_query(struct retention *retention, const char *name)
{
	const struct config *tenant = tenants_config(&retention->server->tenants, name);
	int64_t before = retention->days;

	retention->days =
		tenant ? retention_days(tenants_config(&retention->server->tenants, NULL), tenant)
		       : 0;
	retention->query.tenant = name;
	if (retention->days > 0 && retention->days != before)
		audit_query_set_age(&retention->query, retention->days);
	return retention->days > 0;
}

static void next_batch(void *arg)
{
	struct retention *retention = arg;

	if (!retention->tenants.count)
		retention_list_tenants(tenants_config(&retention->server->tenants, NULL),
				       &retention->tenants);
	for (; retention->done < retention->tenants.count; retention->done++) {
		if (prepare_query(retention, retention->tenants.items[retention->done])) {
			store_thread_submit(retention->server->engine.writer, &retention->job);
			return;
		}
	}
	strlist_release(&retention->tenants);
	retention->done = 0;
	loop_start_timer(retention->server->loop, &retention->timer, BETWEEN_ROUNDS_MS);
}

void retention_start(struct retention *retention, struct server *server)
{
	*retention = (struct retention){
		.server = server,
		.timer = { .fire = next_batch, .arg = retention },
		.job = { .run = prune_batch, .done = batch_done, .arg = retention },
		.query = { .actor = server->owner.subject, .via = AUDIT_VIA_RETENTION },
	};
	loop_start_timer(server->loop, &retention->timer, 0);
}

void retention_release(struct retention *retention)
{
	if (!retention->server)
		return;
	loop_stop_timer(retention->server->loop, &retention->timer);
	audit_query_release(&retention->query);
	strlist_release(&retention->tenants);
}
