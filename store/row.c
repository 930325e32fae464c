#include "store/row.h"

enum form { FORM_TEXT, FORM_OPTIONAL, FORM_NUMBER, FORM_FLAG, FORM_TIME, FORM_JSON };

#define ROW_FORM(index, column, form) \
	[ROW_##index] = { FORM_##form, #column, ",\"" #column "\":", sizeof(#column) + 3 },

static const struct {
	enum form form;
	const char *name;
	const char *key;
	size_t key_len;
} columns[] = { ROW_SHOWN(ROW_FORM) };

/* How many bytes at the start are printable ASCII other than the two given, eight at a time. */
static size_t plain_span(const char *text, size_t len, unsigned char one, unsigned char other)
{
	const uint64_t ones = UINT64_MAX / 255;
	size_t at = 0;

	for (uint64_t word; at + sizeof(word) <= len; at += sizeof(word)) {
		memcpy(&word, text + at, sizeof(word));
		/* A byte's top bit is set by: itself, 0x7f + 1, a borrow below 0x20, or 0 - 1. */
		if ((word | (word + ones) | (word - ones * ' ') | ((word ^ ones * one) - ones) |
		     ((word ^ ones * other) - ones)) &
		    ones * 0x80)
			break;
	}
	for (unsigned char c; at < len; at++)
		if ((c = (unsigned char)text[at]) < ' ' || c > '~' || c == one || c == other)
			break;
	return at;
}

static void add_unit(struct buf *out, uint32_t unit)
{
	char escape[] = { '\\', 'u', 0, 0, 0, 0 };

	for (size_t i = sizeof(escape); i-- > 2; unit >>= 4)
		escape[i] = "0123456789abcdef"[unit & 0xf];
	buf_add(out, escape, sizeof(escape));
}

static size_t add_json_escape(struct buf *out, const char *text, size_t len)
{
	uint32_t point = 0xfffd;
	size_t size = text_decode(text, len, &point);

	if (point == '"' || point == '\\' || point == '\n') {
		buf_add(out, (char[]){ '\\', (char)(point == '\n' ? 'n' : point) }, 2);
	} else if (point > 0xffff) {
		add_unit(out, 0xd7c0 + (point >> 10));
		add_unit(out, 0xdc00 + (point & 0x3ff));
	} else {
		add_unit(out, point);
	}
	return size ? size : 1;
}

/* Text that is JSON already keeps its quotes and backslashes. */
static void add_ascii(struct buf *out, const struct db_value *value, bool is_json)
{
	for (size_t at = 0; at < value->len;) {
		size_t plain = plain_span(value->text + at, value->len - at, is_json ? 0 : '"',
					  is_json ? 0 : '\\');

		buf_add(out, value->text + at, plain);
		at += plain;
		if (at < value->len)
			at += add_json_escape(out, value->text + at, value->len - at);
	}
}

static void add_number(struct buf *out, int64_t number)
{
	char digits[20], *start = digits + sizeof(digits);
	uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;

	do
		*--start = (char)('0' + rest % 10);
	while (rest /= 10);
	if (number < 0)
		*--start = '-';
	buf_add(out, start, (size_t)(digits + sizeof(digits) - start));
}

/* Returns false for a form that is text, which each format quotes in its own way. */
static bool add_scalar(struct buf *out, enum form form, int64_t number)
{
	char time[CLOCK_TEXT_SIZE];

	if (form == FORM_TIME) {
		clock_format(number, time);
		buf_add_text(out, time);
	} else if (form == FORM_FLAG) {
		buf_add_text(out, number ? "true" : "false");
	} else if (form == FORM_NUMBER) {
		add_number(out, number);
	} else {
		return false;
	}
	return true;
}

static void add_json_value(struct buf *out, enum form form, const struct db_value *value)
{
	bool quoted = form == FORM_TEXT || form == FORM_OPTIONAL || form == FORM_TIME;

	if (value->type == DB_NULL || value->type == DB_OTHER) {
		buf_add_text(out, "null");
		return;
	}
	buf_add(out, "\"", quoted);
	if (!add_scalar(out, form, value->number))
		add_ascii(out, value, form == FORM_JSON);
	buf_add(out, "\"", quoted);
}

void row_add_json(struct buf *out, const struct db_value *row)
{
	for (int i = ROW_ID; i < ROW_SHOWN_END; i++) {
		if (columns[i].form == FORM_OPTIONAL && !row[i].text)
			continue;
		if (i == ROW_ID)
			buf_add_text(out, "{\"id\":");
		else if (i == ROW_TIME)
			buf_add_text(out, ",\"time\":");
		else if (i == ROW_INPUT_TOKENS)
			buf_add_text(out, ",\"usage\":{\"input_tokens\":");
		else
			buf_add(out, columns[i].key, columns[i].key_len);
		add_json_value(out, columns[i].form, &row[i]);
		if (i == ROW_OUTPUT_TOKENS)
			buf_add_char(out, '}');
	}
	buf_add_char(out, '}');
}

void row_add_json_with_record(struct buf *out, const struct db_value *row)
{
	row_add_json(out, row);
	buf_set_len(out, out->len - 1);
	buf_add_text(out, ",\"record\":");
	add_json_value(out, FORM_JSON, &row[ROW_SHOWN_END]);
	buf_add_char(out, '}');
}

void row_add_csv_header(struct buf *out)
{
	for (int i = ROW_ID; i < ROW_SHOWN_END; i++)
		buf_printf(out, "%s%s", i == ROW_TIME ? "time" : columns[i].name,
			   i + 1 < ROW_SHOWN_END ? "," : "\r\n");
}

/* Some spreadsheets take the full-width forms of these signs as the plain ones. */
static bool starts_formula(const char *text, size_t len)
{
	size_t spaces = strspn(text, " ");
	uint32_t point = 0;

	text_decode(text + spaces, len - spaces, &point);
	if (point > 0xff00)
		point -= 0xff00 - ' ';
	return point == '=' || point == '+' || point == '-' || point == '@';
}

/* Always quoted, so that no other separator, such as a semicolon, can start a cell within it. */
static void add_csv_text(struct buf *out, const struct db_value *value, bool is_json)
{
	struct buf inert = BUF_INIT;
	const char *text = value->text, *end = text + value->len;

	buf_add_text(out, starts_formula(text, value->len) ? "\"'" : "\"");
	if (plain_span(text, value->len, 0, 0) < value->len) {
		if (is_json)
			add_ascii(&inert, value, true);
		else
			text_escape(&inert, text);
		text = buf_text(&inert);
		end = text + inert.len;
	}
	for (const char *quote; (quote = memchr(text, '"', (size_t)(end - text)));
	     text = quote + 1) {
		buf_add(out, text, (size_t)(quote + 1 - text));
		buf_add_char(out, '"');
	}
	buf_add(out, text, (size_t)(end - text));
	buf_add_char(out, '"');
	buf_release(&inert);
}

void row_add_csv(struct buf *out, const struct db_value *row)
{
	for (int i = ROW_ID; i < ROW_SHOWN_END; i++) {
		if (!add_scalar(out, columns[i].form, row[i].number) && row[i].text)
			add_csv_text(out, &row[i], columns[i].form == FORM_JSON);
		if (i + 1 < ROW_SHOWN_END)
			buf_add_char(out, ',');
	}
	buf_add_text(out, "\r\n");
}

/* Not jsonx_parse(): an action within its limits is past them once it is inside a row or a page. */
json_t *row_parse(const char *text, size_t len)
{
	return text ? json_loadb(text, len, 0, NULL) : NULL;
}
