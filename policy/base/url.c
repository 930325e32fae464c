#include "policy/base/url.h"

static struct url_part part_between(const char *start, const char *end)
{
	return (struct url_part){ start, (size_t)(end - start) };
}

/* The first of the characters, or end. */
static const char *find_any(const char *at, const char *end, const char *characters)
{
	while (at < end && !strchr(characters, *at))
		at++;
	return at;
}

/* Returns what follows the scheme. */
static const char *read_scheme(struct url *url, const char *text, const char *end)
{
	const char *colon = find_any(text, end, ":/\\?#@");

	if (end - colon < 3 || memcmp(colon, "://", 3) != 0)
		return text;
	url->scheme = part_between(text, colon);
	return colon + 3;
}

/* Returns what follows the login. */
static const char *read_login(struct url *url, const char *text, const char *end)
{
	const char *sign = memrchr(text, '@', (size_t)(end - text)), *colon;

	if (!sign)
		return text;
	colon = find_any(text, sign, ":");
	url->user = part_between(text, colon);
	if (colon < sign)
		url->password = part_between(colon + 1, sign);
	return sign + 1;
}

static int read_port(struct url *url, const char *at, const char *end, struct error *err)
{
	for (; at < end && isdigit((unsigned char)*at) && url->port <= UINT16_MAX; at++)
		url->port = url->port * 10 + (*at - '0');
	if (at < end || url->port < 1 || url->port > UINT16_MAX)
		return error_set(err, "the port is not a number from 1 to %d", UINT16_MAX);
	return 0;
}

int url_parse(struct url *url, const char *text, size_t len, struct error *err)
{
	const char *end = text + len, *authority, *rest, *host, *colon;

	*url = (struct url){ 0 };
	if (memchr(text, '\0', len))
		return error_set(err, "the URL holds a NUL");
	authority = read_scheme(url, text, end);
	rest = find_any(authority, end, "/\\?#");
	if (rest < end)
		url->rest = part_between(rest, end);
	host = read_login(url, authority, rest);
	colon = find_any(host < rest && *host == '[' ? find_any(host, rest, "]") : host, rest, ":");
	url->host = part_between(host, colon);
	return colon < rest ? read_port(url, colon + 1, rest, err) : 0;
}

bool url_has_scheme(const struct url *url, const char *scheme)
{
	return url->scheme.text && url->scheme.len == strlen(scheme) &&
	       strncasecmp(url->scheme.text, scheme, url->scheme.len) == 0;
}

char *url_without_login(const char *text)
{
	/* Not read_scheme(): git puts the name of a helper first, as in "hg::https://". */
	const char *mark = strstr(text, "://"), *authority = mark ? mark + 3 : strchr(text, '\0');

	return mem_printf("%.*s%s", (int)(authority - text), text,
			  read_login(&(struct url){ 0 }, authority, strchrnul(authority, '/')));
}

void url_encode(struct buf *out, const char *text)
{
	for (; *text; text++) {
		if (isalnum((unsigned char)*text) || *text == '-' || *text == '_')
			buf_add_char(out, *text);
		else
			buf_printf(out, "%%%02X", (unsigned char)*text);
	}
}

bool url_add_decoded(struct buf *out, const char *bytes, size_t len)
{
	bool well_formed = true;

	for (size_t at = 0; at < len; at++) {
		char c = bytes[at];

		if (c == '%' && len - at >= 3 && isxdigit((unsigned char)bytes[at + 1]) &&
		    isxdigit((unsigned char)bytes[at + 2])) {
			c = (char)strtol((char[]){ bytes[at + 1], bytes[at + 2], '\0' }, NULL, 16);
			at += 2;
		} else if (c == '%') {
			well_formed = false;
		}
		buf_add_char(out, c);
	}
	return well_formed;
}

char *url_decode(const char *bytes, size_t len)
{
	struct buf out = BUF_INIT;

	if (url_add_decoded(&out, bytes, len) && text_is_utf8(out.data, out.len))
		return buf_take(&out);
	buf_release(&out);
	return NULL;
}
