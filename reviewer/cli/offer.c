#include "reviewer/cli/offer.h"

#include "policy/action.h"
#include "policy/base/text.h"
#include "reviewer/cli/table.h"

enum { LINE_SIZE = 64 };

static const struct table_column columns[] = {
	{ "#", 0, true },        { "ID", 8, false },      { "STATE", 0, false },
	{ "SUBJECT", 8, false }, { "ACTION", 24, false }, { "REASON", 16, false },
};

static void describe(const json_t *row, struct buf *out)
{
	struct action action;
	struct error unknown;

	if (action_parse(&action, json_object_get(row, "action"), &unknown) == 0)
		action_describe(&action, out);
	else
		doc_dump(out, json_object_get(row, "action"));
}

void offer_list(const json_t *rows)
{
	struct table table = { .columns = columns, .count = COUNT_OF(columns) };

	for (size_t i = 0; i < json_array_size(rows); i++) {
		const json_t *row = json_array_get(rows, i);
		struct buf action = BUF_INIT;

		describe(row, &action);
		table_printf(&table, "%zu", i + 1);
		table_add(&table, doc_get_text(row, "id"));
		table_add(&table,
			  text_is(doc_get_text(row, "status"), "pending") ? "waiting" : "denied");
		table_add(&table, doc_get_text(row, "subject"));
		table_add(&table, buf_text(&action));
		table_add(&table, doc_get_text(row, "reason"));
		buf_release(&action);
	}
	table_flush(&table);
}

void offer_show(const json_t *row, FILE *stream)
{
	static const char *const keys[] = { "id", "subject", "risk", "reason" };
	struct buf text = BUF_INIT, action = BUF_INIT;

	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		if (!doc_get_text(row, keys[i]))
			continue;
		buf_printf(&text, "%-8s ", keys[i]);
		text_escape(&text, doc_get_text(row, keys[i]));
		buf_add_char(&text, '\n');
	}
	doc_dump(&action, json_object_get(row, "action"));
	buf_add_text(&text, "action   ");
	text_escape(&text, buf_text(&action));
	fprintf(stream, "%s\n", text.data);
	buf_release(&text);
	buf_release(&action);
}

static const char *read_line(char line[LINE_SIZE])
{
	if (!fgets(line, LINE_SIZE, stdin))
		return "";
	line[strcspn(line, "\r\n")] = '\0';
	return line;
}

const json_t *offer_choose(const json_t *rows, const char *verb)
{
	char line[LINE_SIZE];
	const char *answer;
	struct error none;
	const json_t *row;
	int64_t number;

	fflush(stdout);
	fprintf(stderr, "Number to %s (Enter for none): ", verb);
	if (text_to_int(read_line(line), 1, (int64_t)json_array_size(rows), &number, &none) < 0)
		return NULL;
	row = json_array_get(rows, (size_t)number - 1);
	offer_show(row, stderr);
	fprintf(stderr, "Really %s this? [y/N] ", verb);
	answer = read_line(line);
	return strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0 ? row : NULL;
}
