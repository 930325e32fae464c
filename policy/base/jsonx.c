#include "policy/base/jsonx.h"

static void *allocate(size_t size)
{
	return mem_checked(malloc(size));
}

void jsonx_init(void)
{
	json_set_alloc_funcs(allocate, free);
}

/* The index of the quote that closes the string opened at `at`, or len. */
static size_t string_end(const char *bytes, size_t len, size_t at)
{
	for (;;) {
		const char *quote = memchr(bytes + at + 1, '"', len - at - 1);
		size_t slashes = 0;

		if (!quote)
			return len;
		at = (size_t)(quote - bytes);
		while (bytes[at - slashes - 1] == '\\')
			slashes++;
		if (slashes % 2 == 0)
			return at;
	}
}

/* jansson spends 80 bytes on a value of three, so the limits are checked before it runs. */
static int check_size(const char *bytes, size_t len, struct error *err)
{
	int depth = 0, values = 0;

	for (size_t at = 0; at < len; at++) {
		char c = bytes[at];

		if (c == '"')
			at = string_end(bytes, len, at);
		else if (c == ']' || c == '}')
			depth--;
		else if ((c == '[' || c == '{') && ++depth > JSONX_MAX_DEPTH)
			return error_set(err, "JSON is nested deeper than %d", JSONX_MAX_DEPTH);
		else if ((c == ',' || c == '[' || c == '{') && ++values >= JSONX_MAX_VALUES)
			return error_set(err, "JSON has more than %d values", JSONX_MAX_VALUES);
	}
	return 0;
}

/* The code unit of a \uXXXX escape, or -1. */
static long escaped_unit(const char *bytes, size_t len)
{
	char digits[5] = "";

	if (len < 6 || bytes[0] != '\\' || bytes[1] != 'u')
		return -1;
	for (int i = 0; i < 4; i++)
		if (!isxdigit((unsigned char)(digits[i] = bytes[2 + i])))
			return -1;
	return strtol(digits, NULL, 16);
}

/* Copies one escape, with a second backslash before one that names no character. */
static size_t mend_escape(struct buf *out, const char *bytes, size_t len)
{
	long unit = escaped_unit(bytes, len);
	size_t size = len < 2 ? len : 2;

	if (unit >> 10 == 0x36 && escaped_unit(bytes + 6, len - 6) >> 10 == 0x37)
		size = 12;
	else if (unit == 0 || unit >> 11 == 0x1b)
		buf_add_char(out, '\\');
	buf_add(out, bytes, size);
	return size;
}

static void mend(struct buf *out, const char *bytes, size_t len)
{
	for (size_t at = 0, size; at < len; at += size) {
		uint32_t point;

		if (bytes[at] == '\\') {
			size = mend_escape(out, bytes + at, len - at);
		} else if ((size = text_decode(bytes + at, len - at, &point)) > 0) {
			buf_add(out, bytes + at, size);
		} else {
			buf_printf(out, "\\\\x%02x", (unsigned char)bytes[at]);
			size = 1;
		}
	}
}

json_t *jsonx_parse_strict(const char *bytes, size_t len)
{
	if (check_size(bytes, len, ERROR_IGNORED) < 0)
		return NULL;
	return json_loadb(bytes, len, JSON_REJECT_DUPLICATES, NULL);
}

json_t *jsonx_parse(const char *bytes, size_t len, struct error *err)
{
	json_error_t why;

	if (len >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0) {
		bytes += 3;
		len -= 3;
	}
	if (check_size(bytes, len, err) < 0)
		return NULL;
	json_t *value = json_loadb(len ? bytes : "", len, JSON_REJECT_DUPLICATES, &why);
	if (!value) {
		struct buf mended = BUF_INIT;

		mend(&mended, bytes, len);
		value = json_loadb(buf_text(&mended), mended.len, JSON_REJECT_DUPLICATES, &why);
		buf_release(&mended);
	}
	if (!value) {
		/* jansson goes on to quote the input, which may hold a secret. */
		char *quote = strstr(why.text, " near '");

		if (quote)
			*quote = '\0';
		error_fill(err, 0, "bad JSON at line %d, column %d: %s", why.line, why.column,
			   why.text);
	}
	return value;
}

static int add_dumped(const char *bytes, size_t len, void *out)
{
	buf_add(out, bytes, len);
	return 0;
}

static void dump(struct buf *out, const json_t *value, size_t flags)
{
	json_dump_callback(value, add_dumped, out,
			   flags | JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
}

void jsonx_dump(struct buf *out, const json_t *value)
{
	dump(out, value, 0);
}

void jsonx_dump_sorted(struct buf *out, const json_t *value)
{
	dump(out, value, JSON_SORT_KEYS);
}

void jsonx_print(FILE *stream, const json_t *value)
{
	struct buf line = BUF_INIT;

	dump(&line, value, JSON_ENSURE_ASCII);
	buf_add_char(&line, '\n');
	fwrite(line.data, 1, line.len, stream);
	buf_release(&line);
}

void jsonx_output(json_t *value)
{
	jsonx_print(stdout, value);
	json_decref(value);
}

void jsonx_quote(struct buf *out, const char *text)
{
	json_t *value = jsonx_text(text);

	jsonx_dump(out, value);
	json_decref(value);
}

void jsonx_quote_shell(struct buf *out, const json_t *words)
{
	for (size_t i = 0; i < json_array_size(words); i++) {
		buf_add_text(out, i ? " " : "");
		text_quote_shell(out, json_string_value(json_array_get(words, i)));
	}
}

void jsonx_hash(struct hash *hash, const json_t *value)
{
	struct buf text = BUF_INIT;

	if (value)
		jsonx_dump_sorted(&text, value);
	hash_add_field(hash, text.data);
	buf_release(&text);
}

json_t *jsonx_bytes(const char *bytes, size_t len)
{
	struct buf text = BUF_INIT;

	text_repair(&text, bytes, len);
	json_t *value = json_stringn_nocheck(buf_text(&text), text.len);
	buf_release(&text);
	return mem_checked(value);
}

json_t *jsonx_text(const char *text)
{
	json_t *value = json_string(text);

	return value ? value : jsonx_bytes(text, strlen(text));
}

json_t *jsonx_texts(char *const *texts)
{
	json_t *array = mem_checked(json_array());

	for (; texts && *texts; texts++)
		json_array_append_new(array, jsonx_text(*texts));
	return array;
}

const char *jsonx_get_text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

int64_t jsonx_get_int(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

bool jsonx_get_flag(const json_t *object, const char *key)
{
	return json_object_get(object, key) == json_true();
}

json_t *jsonx_get_in(const json_t *object, const char *table, const char *key)
{
	return json_object_get(json_object_get(object, table), key);
}

json_t *jsonx_table(json_t *object, const char *key)
{
	if (!json_object_get(object, key))
		json_object_set_new(object, key, json_object());
	json_t *table = json_object_get(object, key);
	return json_is_object(table) ? table : NULL;
}

bool jsonx_has_text(const json_t *array, const char *text)
{
	for (size_t i = 0; i < json_array_size(array); i++)
		if (text_is(json_string_value(json_array_get(array, i)), text))
			return true;
	return false;
}

void jsonx_add_texts(struct strlist *list, const json_t *array)
{
	for (size_t i = 0; i < json_array_size(array); i++) {
		const char *text = json_string_value(json_array_get(array, i));

		if (text)
			strlist_add(list, text);
	}
}

void jsonx_set_text(json_t *object, const char *key, const char *text)
{
	if (text)
		json_object_set_new_nocheck(object, key, jsonx_text(text));
}

void jsonx_set_int(json_t *object, const char *key, int64_t value)
{
	json_object_set_new_nocheck(object, key, json_integer(value));
}
