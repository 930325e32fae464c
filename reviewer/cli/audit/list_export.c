/* audit list and audit export. */
#include "reviewer/cli/audit/subcommand.h"

enum { FOLLOW_EVERY_US = 250000, FOLLOW_FIRST_ROWS = 10 };

/* The subject is shown only where there can be more than one. */
static const struct table_column columns[] = {
	{ .title = "SUBJECT", .least = 7 },
	{ .title = "TIME" },
	{ .title = "ID", .least = 8 },
	{ .title = "VERDICT" },
	{ .title = "BY" },
	{ .title = "ACTION", .least = 8 },
	{ .title = "REASON", .least = 6 },
};

struct listing {
	struct audit_command *command;
	struct table table;
	size_t rows;
	int64_t last; /* where following would go on */
};

static void add_row(struct listing *listing, const json_t *row)
{
	struct table *table = &listing->table;
	char time[AUDIT_TIME_SIZE];

	listing->rows++;
	if (listing->command->json) {
		jsonx_print(stdout, row);
		return;
	}
	if (table->columns == columns)
		table_add(table, jsonx_get_text(row, "subject"));
	audit_local_time(audit_time_at(row, "time"), false, time);
	table_add(table, time);
	audit_add_id(table, row);
	table_add(table, audit_verdict_word(row));
	table_add(table, jsonx_get_text(row, "decider"));
	table_add(table, jsonx_get_text(row, "summary"));
	/* Where a reason takes lines of its own, only a refusal's is worth them. */
	if (table_is_folded(table) && text_is(jsonx_get_text(row, "outcome"), "allow"))
		table_add(table, "");
	else
		table_add(table, jsonx_get_text(row, "reason"));
}

/* Returns the number of rows. */
static int print_page(struct listing *listing, bool reversed, struct error *err)
{
	json_t *page = audit_source_get(&listing->command->source, audit_list, err);
	const json_t *rows = json_object_get(page, "reviews");
	size_t count = json_array_size(rows);

	if (!page)
		return -1;
	for (size_t i = 0; i < count; i++)
		add_row(listing, json_array_get(rows, reversed ? count - 1 - i : i));
	listing->last = jsonx_get_int(page, "last");
	json_decref(page);
	table_flush(&listing->table);
	return audit_flush(err) < 0 ? -1 : (int)count;
}

/* As tail does: the latest few, oldest first, and then each new one. */
static int follow(struct listing *listing, struct error *err)
{
	struct audit_source *source = &listing->command->source;
	struct table *table = &listing->table;
	int rows, rest = screen_width() == INT_MAX ? 40 : screen_width();
	const int widths[COUNT_OF(columns)] = { 12, 12, 8, 10, 7, rest, rest };

	/* The rows that are still to come must fit under the same titles. */
	memcpy(table->widths, widths + (table->columns - columns), table->count * sizeof(*widths));
	audit_source_limit(source, FOLLOW_FIRST_ROWS);
	if ((rows = print_page(listing, true, err)) == 0)
		fprintf(stderr, "approvd: no reviews match yet; waiting\n");
	audit_query_put_number(&source->query, AUDIT_LIMIT, AUDIT_MAX_LIMIT);
	while (rows >= 0) {
		audit_query_put_number(&source->query, AUDIT_AFTER, listing->last);
		if ((rows = print_page(listing, false, err)) >= 0 && rows < AUDIT_MAX_LIMIT)
			usleep(FOLLOW_EVERY_US);
	}
	return -1;
}

int audit_run_list(struct audit_command *command, struct error *err)
{
	struct audit_source *source = &command->source;
	bool shared = source->remote || source->config->db,
	     limited = source->query.values[AUDIT_LIMIT];
	struct listing listing = { command, .table = { .columns = columns + !shared,
						       .count = COUNT_OF(columns) - !shared,
						       .folds = true } };
	int rows, more;

	if (command->follow)
		return follow(&listing, err);
	audit_source_limit(source, command->json ? INT32_MAX : AUDIT_DEFAULT_LIMIT);
	do {
		if ((rows = print_page(&listing, false, err)) < 0)
			return -1;
	} while ((more = audit_source_next_page(source, (size_t)rows, err)) > 0);
	if (listing.rows == 0)
		audit_say_empty(command);
	else if (source->answer.next[0] && !limited)
		fprintf(stderr, "approvd: these are the newest %zu; --limit shows more\n",
			listing.rows);
	return more;
}

/* In either format a row is one line. */
static size_t count_lines(const struct buf *text)
{
	size_t lines = 0;

	for (const char *at = buf_text(text); (at = strchr(at, '\n')); at++)
		lines++;
	return lines;
}

int audit_run_export(struct audit_command *command, struct error *err)
{
	struct audit_source *source = &command->source;
	size_t header = text_is(source->query.values[AUDIT_FORMAT], "csv"), total = 0, rows;
	int more;

	if (header && command->json)
		return error_set(err, "give --json or --format csv, not both");
	audit_source_limit(source, INT32_MAX);
	do {
		if (audit_source_fetch(source, audit_export, err) < 0 ||
		    buf_write_fd(&source->answer.body, STDOUT_FILENO, "the output", err) < 0)
			return -1;
		rows = count_lines(&source->answer.body) - (total ? 0 : header);
		total += rows;
	} while ((more = audit_source_next_page(source, rows, err)) > 0);
	if (total == 0)
		audit_say_empty(command);
	return more;
}
