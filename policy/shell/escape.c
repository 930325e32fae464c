#include "policy/shell/escape.h"

#include <ctype.h>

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

size_t escape_decode(struct buf *out, const char *text, size_t len)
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
	if (len && (*text == 'x' || *text == 'u' || *text == 'U'))
		count = read_digits(text + 1, len - 1,
				    *text == 'x'   ? 2
				    : *text == 'u' ? 4
						   : 8,
				    16, &value);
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
