#include "policy/base/text.h"

bool text_is(const char *text, const char *other)
{
	return text && other && strcmp(text, other) == 0;
}

bool text_starts(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends(const char *text, const char *suffix)
{
	size_t len = strlen(text), suffix_len = strlen(suffix);

	return len >= suffix_len && strcmp(text + len - suffix_len, suffix) == 0;
}

bool text_list_has(const char *list, const char *word)
{
	size_t len = word ? strlen(word) : 0;

	if (!list || !len || strchr(word, ' '))
		return false;
	for (const char *at = list; (at = strstr(at, word)); at++)
		if ((at == list || at[-1] == ' ') && (at[len] == ' ' || !at[len]))
			return true;
	return false;
}

static bool pattern_matches(const char *pattern, size_t len, const char *text, size_t text_len)
{
	const char *star = memchr(pattern, '*', len);

	if (!star)
		return len == text_len && memcmp(pattern, text, len) == 0;
	size_t head = (size_t)(star - pattern), tail = len - head - 1;
	if (tail && star[tail] == '*')
		return memmem(text, text_len, star + 1, tail - 1);
	return text_len >= head + tail && memcmp(text, pattern, head) == 0 &&
	       memcmp(text + text_len - tail, star + 1, tail) == 0;
}

bool text_list_matches(const char *patterns, const char *text)
{
	size_t text_len = strlen(text);

	for (const char *at = patterns, *end; at && *at; at = end + (*end == ' ')) {
		end = strchrnul(at, ' ');
		if (pattern_matches(at, (size_t)(end - at), text, text_len))
			return true;
	}
	return false;
}

int text_index(const char *text, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (text_is(text, names[i]))
			return (int)i;
	return -1;
}

size_t text_name_length(const char *text)
{
	size_t len = 0;

	if (isdigit((unsigned char)*text))
		return 0;
	while (isalnum((unsigned char)text[len]) || text[len] == '_')
		len++;
	return len;
}

int text_to_int(const char *text, int64_t min, int64_t max, int64_t *value, struct error *err)
{
	char *end;

	errno = 0;
	int64_t number = strtoll(text, &end, 10);
	if (errno || end == text || *end || number < min || number > max)
		return error_set(err, "\"%s\" is not a whole number from %" PRId64 " to %" PRId64,
				 text, min, max);
	*value = number;
	return 0;
}

static bool is_continuation(char byte)
{
	return ((unsigned char)byte & 0xc0) == 0x80;
}

size_t text_decode(const char *bytes, size_t len, uint32_t *point)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	uint32_t value = len ? (unsigned char)bytes[0] : 0xff;
	size_t size = value < 0x80 ? 1 : value < 0xe0 ? 2 : value < 0xf0 ? 3 : 4;

	if (size > len || (value >= 0x80 && value < 0xc0) || value > 0xf4)
		return 0;
	if (size > 1)
		value &= 0xffU >> (size + 1);
	for (size_t i = 1; i < size; i++) {
		if (!is_continuation(bytes[i]))
			return 0;
		value = value << 6 | ((unsigned char)bytes[i] & 0x3f);
	}
	if (value < smallest[size] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return 0;
	*point = value;
	return size;
}

bool text_is_utf8(const char *bytes, size_t len)
{
	for (size_t at = 0, size; at < len; at += size)
		if (!bytes[at] || !(size = text_decode(bytes + at, len - at, &(uint32_t){ 0 })))
			return false;
	return true;
}

size_t text_cut(const char *bytes, size_t len, size_t max)
{
	if (len <= max)
		return len;
	while (max > 0 && is_continuation(bytes[max]))
		max--;
	return max;
}

void text_copy(char *field, size_t size, const char *text)
{
	size_t len = text_cut(text, strlen(text), size - 1);

	memmove(field, text, len);
	field[len] = '\0';
}

/* Characters that move the cursor, reorder what follows or hide in a line. */
static bool is_unsafe_to_show(uint32_t point)
{
	return point < 0x20 || (point >= 0x7f && point <= 0x9f) || point == 0x61c ||
	       point == 0x200b || point == 0x200e || point == 0x200f ||
	       (point >= 0x2028 && point <= 0x202e) || (point >= 0x2060 && point <= 0x2069) ||
	       point == 0xfeff || (point >= 0xe0000 && point <= 0xe007f);
}

static void spell(struct buf *out, const char *bytes, size_t len, bool for_terminal)
{
	size_t plain = 0;

	for (size_t at = 0; at < len;) {
		uint32_t point = (unsigned char)bytes[at];
		size_t size = point < 0x80 ? 1 : text_decode(bytes + at, len - at, &point);

		if (size && point && !(for_terminal && is_unsafe_to_show(point))) {
			at += size;
			continue;
		}
		buf_add(out, bytes + plain, at - plain);
		if (point == '\n' || point == '\t')
			buf_add_text(out, point == '\n' ? "\\n" : "\\t");
		else
			buf_printf(out, size > 1 || point == 0x7f ? "\\u%04x" : "\\x%02x", point);
		at += size ? size : 1;
		plain = at;
	}
	buf_add(out, bytes + plain, len - plain);
}

void text_repair(struct buf *out, const char *bytes, size_t len)
{
	spell(out, bytes, len, false);
}

void text_escape(struct buf *out, const char *text)
{
	spell(out, text, strlen(text), true);
}

void text_print(FILE *stream, const char *format, ...)
{
	struct buf line = BUF_INIT;
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		abort();
	va_end(args);
	text_escape(&line, text);
	fprintf(stream, "%s\n", buf_text(&line));
	buf_release(&line);
	free(text);
}

void text_quote_shell(struct buf *out, const char *word)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%";

	if (*word && !word[strspn(word, plain)]) {
		buf_add_text(out, word);
		return;
	}
	buf_add_char(out, '\'');
	for (; *word; word++) {
		if (*word == '\'')
			buf_add_text(out, "'\\''");
		else
			buf_add_char(out, *word);
	}
	buf_add_char(out, '\'');
}

char *text_shell_line(char *const *argv)
{
	struct buf line = BUF_INIT;

	for (size_t i = 0; argv && argv[i]; i++) {
		buf_add_text(&line, i ? " " : "");
		text_quote_shell(&line, argv[i]);
	}
	return buf_take(&line);
}

static size_t read_digits(const char *text, size_t len, size_t most, uint32_t base, uint32_t *value)
{
	static const char digits[] = "0123456789abcdef";
	size_t count = 0;

	for (*value = 0; count < len && count < most; count++) {
		const char *digit = memchr(digits, tolower((unsigned char)text[count]), base);

		if (!digit)
			break;
		*value = *value * base + (uint32_t)(digit - digits);
	}
	return count;
}

static void add_point(struct buf *out, uint32_t point)
{
	static const unsigned char leads[] = { 0x00, 0xc0, 0xe0, 0xf0 };
	int rest = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

	buf_add_char(out, (char)(leads[rest] | point >> (6 * rest)));
	while (rest-- > 0)
		buf_add_char(out, (char)(0x80 | (point >> (6 * rest) & 0x3f)));
}

size_t text_unescape(struct buf *out, const char *text, size_t len)
{
	static const char letters[] = "abfnrtv\\'\"", meanings[] = "\a\b\f\n\r\t\v\\'\"";
	const char *letter = len ? memchr(letters, *text, sizeof(letters) - 1) : NULL;
	uint32_t value;
	size_t count = read_digits(text, len, 3, 8, &value);

	if (letter) {
		buf_add_char(out, meanings[letter - letters]);
		return 1;
	}
	if (count) {
		buf_add_char(out, (char)value);
		return count;
	}
	if (len && *text == 'x')
		count = read_digits(text + 1, len - 1, 2, 16, &value);
	else if (len && (*text == 'u' || *text == 'U'))
		count = read_digits(text + 1, len - 1, *text == 'u' ? 4 : 8, 16, &value);
	if (!count || value > 0x10ffff) {
		buf_add_char(out, '\\');
		return 0;
	}
	if (*text == 'x')
		buf_add_char(out, (char)value);
	else
		add_point(out, value);
	return count + 1;
}
