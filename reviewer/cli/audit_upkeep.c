/* audit verify, audit prune and audit copy. */
#include "policy/base/text.h"
#include "reviewer/cli/audit_verb.h"
#include "reviewer/cli/table.h"

#include <inttypes.h>

static void print_chains(const json_t *chains)
{
	static const struct table_column columns[] = {
		{ .title = "TENANT" },
		{ "ROWS", .right = true },
		{ "PRUNED", .right = true },
		{ .title = "HEAD" },
	};
	struct table table = { .columns = columns, .count = COUNT_OF(columns) };

	for (size_t i = 0; i < json_array_size(chains); i++) {
		const json_t *chain = json_array_get(chains, i);

		table_add(&table, doc_get_text(chain, "tenant"));
		table_printf(&table, "%" PRId64, doc_get_int(chain, "rows"));
		table_printf(&table, "%" PRId64, doc_get_int(chain, "pruned"));
		table_add(&table, doc_get_text(chain, "head"));
	}
	puts(json_array_size(chains) ? "The record is intact." : "No reviews are on record.");
	table_flush(&table);
}

static void print_problem(const char *problem)
{
	struct buf line = BUF_INIT;

	text_escape(&line, problem ? problem : "");
	printf("The record is not intact: %s.\n", buf_text(&line));
	buf_release(&line);
}

int audit_verb_verify(struct audit_command *command, struct error *err)
{
	json_t *result = audit_source_get(&command->source, &audit_verify_route, err);
	bool intact = doc_get_flag(result, "ok");

	if (!result)
		return -1;
	if (command->json)
		doc_print(stdout, result);
	else if (intact)
		print_chains(json_object_get(result, "chains"));
	else
		print_problem(doc_get_text(result, "problem"));
	json_decref(result);
	return !intact;
}

static void print_count(const struct audit_command *command, const char *key, int64_t count)
{
	if (command->json)
		printf("{\"%s\":%" PRId64 "}\n", key, count);
	else
		printf("%" PRId64 " review%s %s.\n", count, count == 1 ? "" : "s", key);
}

static int choose_cutoff(struct audit_source *source, struct error *err)
{
	char age[24];

	if (source->query.values[AUDIT_UNTIL])
		return 0;
	if (source->remote || source->config->retention_days == 0)
		return error_set(err, "audit prune needs --before, such as --before 90d");
	snprintf(age, sizeof(age), "%" PRId64 "d", source->config->retention_days);
	return audit_source_set(source, AUDIT_UNTIL, age, err);
}

int audit_verb_prune(struct audit_command *command, struct error *err)
{
	int64_t removed = 0;

	if (choose_cutoff(&command->source, err) < 0)
		return -1;
	for (bool more = true; more;) {
		json_t *batch = audit_source_get(&command->source, &audit_prune_route, err);

		if (!batch)
			return removed ? error_wrap(err, "after removing %" PRId64 " reviews",
						    removed)
				       : -1;
		removed += doc_get_int(batch, "removed");
		more = doc_get_flag(batch, "more");
		json_decref(batch);
	}
	print_count(command, "removed", removed);
	return 0;
}

int audit_verb_copy(struct audit_command *command, struct error *err)
{
	struct audit_source *source = &command->source;
	struct store *to = NULL;
	int64_t copied;
	int rc = -1;

	if (source->remote)
		return error_set(err,
				 "audit copy reads a store, not an endpoint; name it with --db");
	if (audit_source_open(source, STORE_READ, err) < 0)
		return -1;
	if (source->absent)
		return error_set(err, "there is no local store to copy; name one with --db");
	if (store_open(&to, command->operand, STORE_WRITE, err) == 0 &&
	    (rc = audit_copy(source->store, to, &copied, err)) == 0)
		print_count(command, "copied", copied);
	store_free(to);
	return rc;
}
