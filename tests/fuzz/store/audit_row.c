/* Any text in a row is written as JSON that reads back the same, and as one inert line of CSV. */
#include "store/row.h"
#include "tests/fuzz/target.h"

static void check_json(const struct buf *line, const char *text)
{
	json_t *json = row_parse(line->data, line->len);

	for (size_t i = 0; i < line->len; i++)
		if (line->data[i] < ' ' || line->data[i] > '~')
			abort();
	if (!text_is(jsonx_get_text(json, "id"), text))
		abort();
	json_decref(json);
}

static void check_csv(const struct buf *line)
{
	size_t quotes = 0;

	for (size_t i = 0; i + 2 < line->len; i++) {
		if ((unsigned char)line->data[i] < ' ')
			abort();
		quotes += line->data[i] == '"';
	}
	if (quotes % 2 || line->data[0] != '"' || strchr("=+-@", line->data[1]))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buf text = BUF_INIT, line = BUF_INIT;
	struct db_value row[ROW_SHOWN_END] = { 0 };

	text_repair(&text, (const char *)data, size);
	row[ROW_ID] = db_text(buf_text(&text));
	row_add_json(&line, row);
	check_json(&line, buf_text(&text));
	buf_set_len(&line, 0);
	row_add_csv(&line, row);
	check_csv(&line);
	buf_release(&line);
	buf_release(&text);
	return 0;
}
