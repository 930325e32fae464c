#include "policy/base/url.h"

#include "policy/base/text.h"

#include <ctype.h>

void url_encode(struct buf *out, const char *text)
{
	for (; *text; text++) {
		if (isalnum((unsigned char)*text) || *text == '-' || *text == '_')
			buf_add_char(out, *text);
		else
			buf_printf(out, "%%%02X", (unsigned char)*text);
	}
}

static int add_decoded(struct buf *out, const char *bytes, size_t len)
{
	for (size_t at = 0; at < len; at++) {
		char c = bytes[at];

		if (c == '%') {
			if (len - at < 3 || !isxdigit((unsigned char)bytes[at + 1]) ||
			    !isxdigit((unsigned char)bytes[at + 2]))
				return -1;
			c = (char)strtol((char[]){ bytes[at + 1], bytes[at + 2], '\0' }, NULL, 16);
			at += 2;
		}
		buf_add_char(out, c);
	}
	return 0;
}

static bool is_text(const struct buf *buf)
{
	for (size_t at = 0, size; at < buf->len; at += size) {
		uint32_t point;

		size = text_decode(buf->data + at, buf->len - at, &point);
		if (size == 0 || point == 0)
			return false;
	}
	return true;
}

char *url_decode(const char *bytes, size_t len)
{
	struct buf out = BUF_INIT;

	if (add_decoded(&out, bytes, len) == 0 && is_text(&out))
		return buf_take(&out);
	buf_release(&out);
	return NULL;
}
