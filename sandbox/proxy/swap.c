#include "sandbox/proxy/swap.h"

#include "sandbox/proxy/http.h"

#include <nettle/base64.h>

/*
 * These have a meaning of their own, and never carry a login. Servers parse them, and log, pass on
 * or repeat the parts, in which no echo could be found. Some were also checked for the review.
 */
static const char public_headers[] =
	"accept accept-* access-control-* baggage cache-control content-* expect forwarded from "
	"if-* origin pragma prefer range referer sec-websocket-extensions sec-websocket-key "
	"sec-websocket-version te traceparent tracestate trailer transfer-encoding user-agent via "
	"x-forwarded-for x-forwarded-host x-forwarded-p* x-forwarded-scheme x-real-ip "
	"*correlation-id *request-id";

/* Where a swap may start. */
static const char *value_of(const char *line)
{
	const char *value = strchr(line, ':') + 1;

	return http_header_matches(line, public_headers) ? strchr(line, '\0')
							 : value + strspn(value, " \t");
}

/* The base64 of a value in the Basic scheme, or NULL. */
static const char *basic_of(const char *value)
{
	const size_t len = strlen("Basic ");

	return strncasecmp(value, "Basic ", len) == 0 ? value + len + strspn(value + len, " ")
						      : NULL;
}

/* The login of such a value, for the caller to free; or NULL. */
static char *login_of(const char *value)
{
	const char *basic = basic_of(value);
	struct base64_decode_ctx decoder;

	if (!basic)
		return NULL;
	size_t len = BASE64_DECODE_LENGTH(strlen(basic));
	char *login = mem_alloc(len + 1);
	base64_decode_init(&decoder);
	if (base64_decode_update(&decoder, &len, (uint8_t *)login, strlen(basic), basic) &&
	    strlen(login) == len)
		return login;
	free(login);
	return NULL;
}

bool swap_finds(const struct strlist *headers, const char *decoy)
{
	bool found = false;

	for (size_t i = 0; *decoy && !found && i < headers->count; i++) {
		const char *value = value_of(headers->items[i]);
		char *login = login_of(value);

		found = strstr(value, decoy) || (login && strstr(login, decoy));
		free(login);
	}
	return found;
}

bool swap_is_only(const char *value, const char *decoy)
{
	enum { NAME_MAX_BYTES = 64 };
	char *login = login_of(value);
	const char *text = login ? login : value;
	const size_t name = strcspn(text, login ? ":" : " ");
	const bool only = name <= NAME_MAX_BYTES && text[name] && text_is(text + name + 1, decoy);

	free(login);
	return only;
}

/* In one pass, so that nothing is looked for within a real value. Returns the last swap made. */
static const struct swap *add_swapped(struct buf *out, const char *text, const struct swap *swaps,
				      size_t count)
{
	const struct swap *last = NULL;

	while (*text) {
		const struct swap *found = NULL;

		for (const struct swap *swap = swaps; swap < swaps + count; swap++)
			if (text_starts(text, swap->decoy) &&
			    (!found || strlen(swap->decoy) > strlen(found->decoy)))
				found = swap;
		if (found)
			buf_add_text(out, found->real);
		else
			buf_add_char(out, *text);
		text += found ? strlen(found->decoy) : 1;
		last = found ? found : last;
	}
	return last;
}

static void add_swapped_login(struct buf *out, const char *login, const struct swap *swaps,
			      size_t count)
{
	const char *colon = strchr(login, ':');
	struct buf text = BUF_INIT;
	const struct swap *swap = add_swapped(&text, login, swaps, count);

	if (swap && swap->user && colon && text_is(colon + 1, swap->decoy)) {
		buf_set_len(&text, 0);
		buf_printf(&text, "%s:%s", swap->user, swap->real);
	}
	if (swap) {
		buf_add_text(out, "Basic ");
		http_add_base64(out, buf_text(&text));
	}
	buf_release(&text);
}

/* A server may repeat a login as it came, without its padding, or only its password. */
static void add_echoes(struct echo *echo, const char *real_value, const char *decoy_value)
{
	char *real = login_of(real_value), *decoy = login_of(decoy_value);
	const char *real_basic = basic_of(real_value), *decoy_basic = basic_of(decoy_value);

	if (real_basic && decoy_basic) {
		char *real_bare = mem_strndup(real_basic, strcspn(real_basic, "="));
		char *decoy_bare = mem_strndup(decoy_basic, strcspn(decoy_basic, "="));

		echo_add(echo, real_basic, decoy_basic);
		echo_add(echo, real_bare, decoy_bare);
		free(real_bare);
		free(decoy_bare);
	}
	if (real && strchr(real, ':') && decoy_basic)
		echo_add(echo, strchr(real, ':') + 1,
			 decoy && strchr(decoy, ':') ? strchr(decoy, ':') + 1 : decoy_basic);
	free(real);
	free(decoy);
}

int swap_headers(struct strlist *headers, const struct swap *swaps, size_t count, struct echo *echo,
		 struct error *err)
{
	for (size_t i = 0; count && i < headers->count; i++) {
		char *line = headers->items[i];
		const char *value = value_of(line);
		struct buf swapped = BUF_INIT;

		if (!add_swapped(&swapped, value, swaps, count)) {
			char *login = login_of(value);

			buf_release(&swapped);
			add_swapped_login(&swapped, login ? login : "", swaps, count);
			free(login);
		}
		if (!swapped.data)
			continue;
		add_echoes(echo, swapped.data, value);
		headers->items[i] = mem_printf("%.*s%s", (int)(value - line), line, swapped.data);
		free(line);
		buf_release(&swapped);
		if (strpbrk(headers->items[i], "\r\n"))
			return error_set(err,
					 "the credential has a line break, which no header can");
	}
	return 0;
}
