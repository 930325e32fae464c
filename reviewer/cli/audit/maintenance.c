/* audit verify, copy and migrate. */
#include "policy/base/text.h"
#include "reviewer/cli/audit/subcommand.h"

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

static void print_prunes(const json_t *prunes)
{
	for (size_t i = 0; i < json_array_size(prunes); i++) {
		const json_t *prune = json_array_get(prunes, i);
		char time[AUDIT_TIME_SIZE], until[AUDIT_TIME_SIZE];

		audit_local_time(audit_time_at(prune, "time"), true, time);
		audit_local_time(audit_time_at(prune, "until"), true, until);
		printf("%s%s  ", i ? "" : "\nPrunes\n", time);
		print_escaped("", doc_get_text(prune, "by"), "");
		print_escaped(" (", doc_get_text(prune, "via"), ")");
		printf(" removed %" PRId64, doc_get_int(prune, "removed"));
		print_escaped(" of tenant ", doc_get_text(prune, "tenant"), "");
		printf(", from before %s\n", until);
	}
}

int audit_run_verify(struct audit_command *command, struct error *err)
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
	if (intact && !command->json)
		print_prunes(json_object_get(result, "prunes"));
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
		audit_print_count(command, "copied", copied);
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
