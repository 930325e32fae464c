#include "reviewer/cli/audit/subcommand.h"
#include "reviewer/http/endpoint_client.h"
#include "reviewer/http/routes.h"

#include <sys/param.h>

int audit_source_init(struct audit_source *source, const struct config_source *flags,
		      struct error *err)
{
	if (flags->db && flags->endpoint)
		return error_set(err, "give --db or --endpoint, not both");
	if (config_load(&source->config, flags, err) < 0)
		return -1;
	source->remote = source->config->endpoint && !flags->db;
	if (source->remote && source->query.tenant)
		return error_set(err, "--tenant: on an endpoint, the token decides the tenant");
	return 0;
}

void audit_source_release(struct audit_source *source)
{
	config_free(source->config);
	audit_query_release(&source->query);
	buf_release(&source->answer.body);
	store_free(source->store);
}

void audit_source_limit(struct audit_source *source, int64_t limit)
{
	if (!source->query.values[AUDIT_LIMIT])
		audit_query_put_number(&source->query, AUDIT_LIMIT, limit);
}

/* Times are sent as they were resolved here: "yesterday" is the user's, not the endpoint's. */
static int fetch_from_endpoint(struct audit_source *source, const struct route *route,
			       struct error *err)
{
	json_t *query = json_object();
	struct endpoint_request request = { route->pattern, query,
					    .body = route->writes ? &BUF_INIT : NULL };

	for (enum audit_parameter i = 0; i < AUDIT_PARAMETER_COUNT; i++) {
		const char *value = source->query.values[i];
		char time[CLOCK_TEXT_SIZE];

		if (value && (i == AUDIT_SINCE || i == AUDIT_UNTIL)) {
			clock_format(MAX(source->query.numbers[i], 0), time);
			value = time;
		}
		jsonx_set_text(query, audit_parameter_name(i), value);
	}
	int rc = endpoint_call(source->config, request, &source->answer, err);
	json_decref(query);
	return rc;
}

static int reopen(struct audit_source *source, enum store_mode mode, struct error *err)
{
	char *location = store_locate(source->config->db);

	store_free(source->store);
	source->store = NULL;
	int rc = store_open(&source->store, location, mode, err);
	free(location);
	return rc;
}

/*
 * Reading first keeps a mistyped path from becoming a new store. An older schema is migrated
 * unasked only in the user's own store: another may be evidence, or be in use by older replicas.
 */
int audit_source_open(struct audit_source *source, enum store_mode mode, struct error *err)
{
	int rc = reopen(source, STORE_READ, err);
	bool own = !source->config->db, older = rc < 0 && err->code == ESTALE;

	source->absent = rc < 0 && err->code == ENOENT && own;
	if (source->absent)
		return store_open_empty(&source->store, err);
	if (mode == STORE_WRITE)
		return rc == 0 || older ? reopen(source, STORE_WRITE, err) : -1;
	return older && own && reopen(source, STORE_WRITE, err) == 0
		       ? reopen(source, STORE_READ, err)
		       : rc;
}

static int fetch_from_store(struct audit_source *source, const struct route *route,
			    struct error *err)
{
	bool writes = route->writes && !source->query.numbers[AUDIT_DRY_RUN];

	if (((!source->store || source->absent) &&
	     audit_source_open(source, writes ? STORE_WRITE : STORE_READ, err) < 0) ||
	    (writes && store_begin(source->store, err) < 0) ||
	    route->query(source->store, &source->query, &source->answer, err) < 0 ||
	    (writes && store_commit(source->store, err) < 0))
		return -1;
	if (source->answer.result != AUDIT_OK)
		return error_set(err, "%s", buf_text(&source->answer.body));
	return 0;
}

int audit_source_fetch(struct audit_source *source, audit_operation *operation, struct error *err)
{
	const struct route *route = routes;

	while (route->query != operation)
		route++;
	return (source->remote ? fetch_from_endpoint : fetch_from_store)(source, route, err);
}

json_t *audit_source_get(struct audit_source *source, audit_operation *operation, struct error *err)
{
	if (audit_source_fetch(source, operation, err) < 0)
		return NULL;
	return audit_answer_parse(&source->answer, err);
}

int audit_source_next_page(struct audit_source *source, size_t rows, struct error *err)
{
	int64_t left = source->query.numbers[AUDIT_LIMIT] - (int64_t)rows;

	if (!source->answer.next[0] || left <= 0)
		return 0;
	audit_query_put_number(&source->query, AUDIT_LIMIT, left);
	return audit_query_put(&source->query, AUDIT_CURSOR, source->answer.next, err) < 0 ? -1 : 1;
}
