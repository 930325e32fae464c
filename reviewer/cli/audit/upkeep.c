/* audit verify, prune, copy and migrate. */
#include "policy/base/text.h"
#include "reviewer/cli/audit/verb.h"

#include <inttypes.h>

static void print_escaped(const char *before, const char *text, const char *after)
{
	struct buf line = BUF_INIT;

	text_escape(&line, text ? text : "");
	printf("%s%s%s", before, buf_text(&line), after);
	buf_release(&line);
}

static void print_chains(const json_t *chains)
{
	puts(json_array_size(chains) ? "The record is intact." : "No reviews are on record.");
	for (size_t i = 0; i < json_array_size(chains); i++) {
		const json_t *chain = json_array_get(chains, i);
		int64_t since_ms = audit_time_at(chain, "since");
		char since[AUDIT_TIME_SIZE];

		audit_local_time(since_ms, true, since);
		print_escaped("\nTenant   ", doc_get_text(chain, "tenant"), "\n");
		printf("Reviews  %" PRId64 "%s%s\n", doc_get_int(chain, "rows"),
		       since_ms ? ", since " : "", since_ms ? since : "");
		printf("Pruned   %" PRId64 "\n", doc_get_int(chain, "pruned"));
		print_escaped("Head     ", doc_get_text(chain, "head"), "\n");
	}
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
		print_escaped("The record is not intact: ", doc_get_text(result, "problem"), ".\n");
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

static int open_own_store(struct audit_source *source, enum store_mode mode, struct error *err)
{
	if (source->remote)
		return error_set(err, "this needs a store, not an endpoint; name it with --db");
	if (audit_source_open(source, mode, err) < 0)
		return -1;
	return source->absent ? error_set(err, "there is no local store; name one with --db") : 0;
}

int audit_verb_copy(struct audit_command *command, struct error *err)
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

int audit_verb_migrate(struct audit_command *command, struct error *err)
{
	if (open_own_store(&command->source, STORE_WRITE, err) < 0)
		return -1;
	puts(command->json ? "{\"ok\":true}" : "The store's schema is up to date.");
	return 0;
}
