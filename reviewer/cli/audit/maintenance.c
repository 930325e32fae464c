/* audit verify, copy, migrate and prune. */
#include "reviewer/cli/audit/subcommand.h"
#include "reviewer/http/server.h"
#include "reviewer/http/token_auth.h"
#include "store/time_parse.h"

static void print_count(const struct audit_command *command, const char *key, int64_t count)
{
	if (command->json)
		printf("{\"%s\":%" PRId64 "}\n", key, count);
	else
		printf("%" PRId64 " review%s %s.\n", count, count == 1 ? "" : "s", key);
}

static void print_intact(const json_t *result)
{
	const json_t *chains = json_object_get(result, "chains"), *item;
	char time[AUDIT_TIME_SIZE], until[AUDIT_TIME_SIZE];
	size_t i;

	puts(json_array_size(chains) ? "The record is intact." : "No reviews are on record.");
	json_array_foreach (chains, i, item) {
		int64_t since_ms = audit_time_at(item, "since");

		audit_local_time(since_ms, true, time);
		putchar('\n');
		text_print(stdout, "Tenant   %s", audit_text_at(item, "tenant"));
		printf("Reviews  %" PRId64 "%s%s\n", jsonx_get_int(item, "rows"),
		       since_ms ? ", since " : "", since_ms ? time : "");
		printf("Pruned   %" PRId64 "\n", jsonx_get_int(item, "pruned"));
		text_print(stdout, "Head     %s", audit_text_at(item, "head"));
	}
	json_array_foreach (json_object_get(result, "prunes"), i, item) {
		audit_local_time(audit_time_at(item, "time"), true, time);
		audit_local_time(audit_time_at(item, "until"), true, until);
		fputs(i ? "" : "\nPrunes\n", stdout);
		text_print(stdout, "%s  %s (%s) removed %" PRId64 " of tenant %s, from before %s",
			   time, audit_text_at(item, "by"), audit_text_at(item, "via"),
			   jsonx_get_int(item, "removed"), audit_text_at(item, "tenant"), until);
	}
}

int audit_run_verify(struct audit_command *command, struct error *err)
{
	json_t *result = audit_source_get(&command->source, audit_verify, err);
	bool intact = jsonx_get_flag(result, "ok");

	if (!result)
		return -1;
	if (command->json)
		jsonx_print(stdout, result);
	else if (intact)
		print_intact(result);
	else
		text_print(stdout, "The record is not intact: %s.",
			   audit_text_at(result, "problem"));
	json_decref(result);
	return !intact;
}

static int open_own_store(struct audit_source *source, enum store_mode mode, struct error *err)
{
	if (source->remote)
		return error_set(err, "this needs a store, not an endpoint; name it with --db");
	if (audit_source_open(source, mode, err) < 0)
		return -1;
	return source->absent ? error_set(err, "there is no local store; name one with --db") : 0;
}

int audit_run_copy(struct audit_command *command, struct error *err)
{
	struct store *to = NULL;
	int64_t copied;
	int rc = -1;

	if (open_own_store(&command->source, STORE_READ, err) == 0 &&
	    store_open(&to, command->operand, STORE_WRITE, err) == 0 &&
	    (rc = audit_copy(command->source.store, to, &copied, err)) == 0)
		print_count(command, "copied", copied);
	store_free(to);
	return rc;
}

int audit_run_migrate(struct audit_command *command, struct error *err)
{
	if (open_own_store(&command->source, STORE_WRITE, err) < 0)
		return -1;
	puts(command->json ? "{\"ok\":true}" : "The store's schema is up to date.");
	return 0;
}

#define NEEDS_BEFORE "audit prune needs --before, such as --before 90d"

struct prune_totals {
	int64_t removed;
	int64_t would_remove, would_keep;
	size_t prunes;
};

static int prune_batches(struct audit_source *source, struct prune_totals *totals,
			 struct error *err)
{
	for (bool more = true; more;) {
		json_t *batch = audit_source_get(source, audit_prune, err);

		if (!batch)
			return -1;
		totals->removed += jsonx_get_int(batch, "removed");
		totals->would_remove += jsonx_get_int(batch, "would_remove");
		totals->would_keep += jsonx_get_int(batch, "would_keep");
		more = jsonx_get_flag(batch, "more");
		json_decref(batch);
	}
	totals->prunes++;
	return 0;
}

static int prune_by_own_retention(struct audit_source *source, struct prune_totals *totals,
				  struct error *err)
{
	const struct config *server = source->config;
	const char *file = jsonx_get_text(server->server.tenants, source->query.tenant);
	struct config *own = NULL;

	if (file && config_load(&own, &(struct config_source){ .file = file }, err) < 0)
		return error_wrap(err, "tenant %s", source->query.tenant);
	int64_t days = retention_days(server, own ? own : server);
	config_free(own);
	if (days == 0)
		return 0;
	audit_query_set_age(&source->query, days);
	return prune_batches(source, totals, err);
}

static int prune_by_retention(struct audit_command *command, struct prune_totals *totals,
			      struct error *err)
{
	struct audit_source *source = &command->source;
	const char *only = source->query.tenant;
	struct strlist tenants = STRLIST_INIT;
	int rc = 0;

	if (!source->config->retention_applies)
		return error_set(err, NEEDS_BEFORE ", or with --db that store's own --config");
	if (!source->remote)
		retention_list_tenants(source->config, &tenants);
	for (size_t i = 0; rc == 0 && i < tenants.count; i++) {
		source->query.tenant = tenants.items[i];
		if (!only || text_is(only, tenants.items[i]))
			rc = prune_by_own_retention(source, totals, err);
	}
	source->query.tenant = only;
	strlist_release(&tenants);
	return rc == 0 && !totals->prunes ? error_set(err, NEEDS_BEFORE) : rc;
}

/* Up to the cut-off that is given, or else each tenant by its own retention. */
int audit_run_prune(struct audit_command *command, struct error *err)
{
	struct audit_query *query = &command->source.query;
	const char *until = query->values[AUDIT_UNTIL];
	struct prune_totals totals = { 0 };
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
	if (!query->numbers[AUDIT_DRY_RUN])
		print_count(command, "removed", totals.removed);
	else if (command->json)
		printf("{\"removed\":0,\"would_remove\":%" PRId64 ",\"would_keep\":%" PRId64 "}\n",
		       totals.would_remove, totals.would_keep);
	else
		printf("%" PRId64 " of %" PRId64 " reviews would be removed.\n",
		       totals.would_remove, totals.would_remove + totals.would_keep);
	return 0;
}
