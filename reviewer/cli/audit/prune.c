/* audit prune: up to a cut-off that is given, or each tenant by its own retention. */
#include "policy/base/text.h"
#include "reviewer/cli/audit/subcommand.h"
#include "reviewer/engine/retention.h"
#include "reviewer/http/token_auth.h"
#include "store/time_parse.h"

#include <inttypes.h>

#define NEEDS_BEFORE "audit prune needs --before, such as --before 90d"

struct totals {
	int64_t removed;
	int64_t would_remove, would_keep;
	size_t prunes;
};

static int prune_batches(struct audit_source *source, struct totals *totals, struct error *err)
{
	for (bool more = true; more;) {
		json_t *batch = audit_source_get(source, &audit_prune_route, err);

		if (!batch)
			return -1;
		totals->removed += doc_get_int(batch, "removed");
		totals->would_remove += doc_get_int(batch, "would_remove");
		totals->would_keep += doc_get_int(batch, "would_keep");
		more = doc_get_flag(batch, "more");
		json_decref(batch);
	}
	totals->prunes++;
	return 0;
}

static int prune_tenant(struct audit_source *source, struct totals *totals, struct error *err)
{
	const struct config *server = source->config;
	const char *file = doc_get_text(server->server.tenants, source->query.tenant);
	struct config *own = NULL;
	int64_t days;

	if (file && config_load(&own, &(struct config_source){ .file = file }, err) < 0)
		return error_wrap(err, "tenant %s", source->query.tenant);
	days = retention_days(server, own ? own : server);
	config_free(own);
	if (days == 0)
		return 0;
	audit_query_set_age(&source->query, days);
	return prune_batches(source, totals, err);
}

static int prune_by_retention(struct audit_command *command, struct totals *totals,
			      struct error *err)
{
	struct audit_source *source = &command->source;
	const char *only = source->query.tenant;
	struct strlist tenants = STRLIST_INIT;
	int rc = 0;

	if (command->flags->db && !command->flags->file)
		return error_set(err, NEEDS_BEFORE ", or with --db that store's own --config");
	if (!source->remote)
		retention_list_tenants(source->config, &tenants);
	for (size_t i = 0; rc == 0 && i < tenants.count; i++) {
		source->query.tenant = tenants.items[i];
		if (!only || text_is(only, tenants.items[i]))
			rc = prune_tenant(source, totals, err);
	}
	source->query.tenant = only;
	strlist_release(&tenants);
	return rc == 0 && !totals->prunes ? error_set(err, NEEDS_BEFORE) : rc;
}

static void print_preview(const struct audit_command *command, const struct totals *totals)
{
	if (command->json)
		printf("{\"removed\":0,\"would_remove\":%" PRId64 ",\"would_keep\":%" PRId64 "}\n",
		       totals->would_remove, totals->would_keep);
	else
		printf("%" PRId64 " of %" PRId64 " reviews would be removed.\n",
		       totals->would_remove, totals->would_remove + totals->would_keep);
}

int audit_run_prune(struct audit_command *command, struct error *err)
{
	struct audit_query *query = &command->source.query;
	const char *until = query->values[AUDIT_UNTIL];
	struct totals totals = { 0 };
	struct token owner;

	/* An endpoint is sent the resolved time, so it cannot make this check. */
	if (until && time_parse_check_unit(until, err) < 0)
		return error_wrap(err, "--before");
	token_auth_owner(&owner);
	query->actor = owner.subject;
	query->via = "command line";
	if ((until ? prune_batches(&command->source, &totals, err)
		   : prune_by_retention(command, &totals, err)) < 0)
		return totals.removed ? error_wrap(err, "after removing %" PRId64 " reviews",
						   totals.removed)
				      : -1;
	if (query->numbers[AUDIT_DRY_RUN])
		print_preview(command, &totals);
	else
		audit_print_count(command, "removed", totals.removed);
	return 0;
}
