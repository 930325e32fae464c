/* audit verify, copy and migrate. */
#include "reviewer/cli/audit/subcommand.h"

#include <inttypes.h>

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
		audit_print_line("Tenant   %s", audit_text_at(item, "tenant"));
		printf("Reviews  %" PRId64 "%s%s\n", doc_get_int(item, "rows"),
		       since_ms ? ", since " : "", since_ms ? time : "");
		printf("Pruned   %" PRId64 "\n", doc_get_int(item, "pruned"));
		audit_print_line("Head     %s", audit_text_at(item, "head"));
	}
	json_array_foreach (json_object_get(result, "prunes"), i, item) {
		audit_local_time(audit_time_at(item, "time"), true, time);
		audit_local_time(audit_time_at(item, "until"), true, until);
		fputs(i ? "" : "\nPrunes\n", stdout);
		audit_print_line("%s  %s (%s) removed %" PRId64 " of tenant %s, from before %s",
				 time, audit_text_at(item, "by"), audit_text_at(item, "via"),
				 doc_get_int(item, "removed"), audit_text_at(item, "tenant"),
				 until);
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
		print_intact(result);
	else
		audit_print_line("The record is not intact: %s.", audit_text_at(result, "problem"));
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
