#include "policy/secret_scan.h"

#include "policy/mask.h"

#include <ctype.h>
#include <strings.h>

/*
 * WORD is part of a name, INERT may be hidden, and KEPT may lie within a secret but stays. A
 * character of three bytes or more ends a secret, since such scripts put no space after a word.
 */
enum { WORD = 1, INERT = 2, KEPT = 4 };

/* clang-format off */
static const uint8_t classes[256] = {
	['a' ... 'z'] = WORD | INERT, ['A' ... 'Z'] = WORD | INERT, ['0' ... '9'] = WORD | INERT,
	['_'] = WORD | INERT, ['-'] = WORD | INERT,
	['+'] = INERT, ['/'] = INERT, ['='] = INERT, ['.'] = INERT, ['@'] = INERT, ['%'] = INERT,
	[':'] = INERT, ['^'] = INERT, [0x80 ... 0xdf] = INERT,
	['!'] = KEPT, ['#'] = KEPT, ['*'] = KEPT, ['?'] = KEPT, ['~'] = KEPT, ['$'] = KEPT,
};
/* clang-format on */

/* Tools put numbers and file names before the lines of a key, and it may have headers. */
enum { KEY_LINE_MIN_BYTES = 40, KEY_GAP_MAX_BYTES = 160, KEY_END_GAP_MAX_BYTES = 32 };

static bool is(const struct secret_scan *scan, const char *at, int class)
{
	return at < scan->end && classes[(unsigned char)*at] & class;
}

static const char *skip(const struct secret_scan *scan, const char *at, int class)
{
	while (is(scan, at, class))
		at++;
	return at;
}

static const char *skip_any(const struct secret_scan *scan, const char *at, const char *set)
{
	while (at < scan->end && *at && strchr(set, *at))
		at++;
	return at;
}

static bool reads(const struct secret_scan *scan, const char *at, const char *text)
{
	return (size_t)(scan->end - at) >= strlen(text) && memcmp(at, text, strlen(text)) == 0;
}

static void hide_run(struct secret_scan *scan, const char *from, const char *to)
{
	if (from == to || (to - from == sizeof(MASK_TEXT) - 1 && reads(scan, from, MASK_TEXT)))
		return;
	buf_add(scan->out, scan->copied, (size_t)(from - scan->copied));
	buf_add_text(scan->out, MASK_TEXT);
	scan->copied = to;
}

static const char *skip_parameter(const struct secret_scan *scan, const char *at)
{
	if (reads(scan, at, "@") || reads(scan, at, "-"))
		return at + 1;
	while (at < scan->end && (isalnum((unsigned char)*at) || *at == '_'))
		at++;
	return at;
}

/* Every secret is hidden here, so this alone keeps the promise about shell syntax. */
static const char *hide(struct secret_scan *scan, const char *at, const char *to)
{
	struct secret_scan part = { .end = to };

	while (at < to) {
		const char *run = skip(&part, at, INERT);

		hide_run(scan, at, run);
		at = run + (run < to);
		if (run < to && *run == '$')
			at = skip_parameter(&part, at);
	}
	return to;
}

/* Returns where the scan goes on. apart: the value could as well be a word of a sentence. */
static const char *mask_value(struct secret_scan *scan, const char *at, enum secret_kind kind,
			      bool apart)
{
	struct secret_scan near = { .end = scan->end - at > SECRET_LOOK_BYTES
						   ? at + SECRET_LOOK_BYTES
						   : scan->end };
	const char *end = skip(&near, at, INERT | KEPT), *colon, *host;

	if (kind == SECRET_LOGIN) {
		colon = memchr(at, ':', (size_t)(end - at));
		if (!colon || secret_is_relative_path(colon, (size_t)(end - colon)))
			return at;
		return mask_value(scan, colon + 1, SECRET_PASSWORD, false);
	}
	if (kind == SECRET_CREDENTIAL && reads(scan, end, " ") &&
	    secret_is_scheme(at, (size_t)(end - at)))
		return mask_value(scan, end + 1, SECRET_TOKEN, false);
	/* What a bracket follows is code that computes the secret. */
	if (kind == SECRET_NONE ||
	    (end > at && end[-1] != '$' && (reads(scan, end, "(") || reads(scan, end, "["))))
		return at;
	host = secret_find_host(at, (size_t)(end - at));
	if (host && secret_fits(kind, at, (size_t)(host - at), apart))
		return hide(scan, at, host);
	if (!secret_fits(kind, at, (size_t)(end - at), apart))
		return at;
	return hide(scan, at, skip(scan, end, INERT | KEPT));
}

static const char *skip_quote(const struct secret_scan *scan, const char *at)
{
	const char *quote = at + (at < scan->end && *at == '\\');

	return quote < scan->end && (*quote == '"' || *quote == '\'') ? quote + 1 : at;
}

/* "secret_key VALUE" and "password is VALUE". Most such words are no secret. */
static const char *mask_mentioned(struct secret_scan *scan, const char *end, const char *next)
{
	const char *value = skip_quote(scan, next + (reads(scan, next, "is ") ? 3 : 0));

	if (next > end)
		value = mask_value(scan, value, SECRET_MAYBE, true);
	return scan->copied > end ? value : end;
}

/* NAME=value, "name": "value" and name = value. In `NAME= word` the word is a command. */
static const char *mask_assigned(struct secret_scan *scan, const char *word, const char *end)
{
	enum secret_kind kind = secret_kind_of_name(word, (size_t)(end - word));
	const char *name_end, *sign, *after, *gap, *value;
	bool bare_colon;

	if (kind == SECRET_NONE)
		return end;
	name_end = skip_quote(scan, end);
	sign = skip_any(scan, name_end, " \t");
	if (sign == scan->end || reads(scan, sign, "=="))
		return end;
	if (*sign != '=' && *sign != ':')
		return kind == SECRET_MAYBE || name_end > end ? end
							      : mask_mentioned(scan, end, sign);
	after = sign + 1 + (reads(scan, sign, ":=") || reads(scan, sign, ":-"));
	gap = *sign == '=' && sign == name_end ? after : skip_any(scan, after, " \t");
	value = skip_quote(scan, gap);
	/* As in a refspec, where the word is the branch that is pushed to. */
	bare_colon = *sign == ':' && value == sign + 1 && kind != SECRET_PASSWORD;
	value = mask_value(scan, value, kind, (gap > after && value == gap) || bare_colon);
	return scan->copied > end ? value : end;
}

static const char *mask_flag(struct secret_scan *scan, const char *word, const char *end)
{
	size_t len = (size_t)(end - word);
	bool password = scan->takes_p && len > 1 && word[1] == 'p';
	enum secret_kind kind = password ? SECRET_PASSWORD : secret_kind_of_flag(word, len);
	const char *value = password && len > 2 ? word + 2 : skip_any(scan, end, " \t");

	scan->takes_p &= !password;
	if (value == scan->end)
		scan->pending = kind;
	if (reads(scan, value, "-") || (value == end && !password))
		return end;
	value = mask_value(scan, skip_quote(scan, value), kind, false);
	return scan->copied > word && value > end ? value : end;
}

/* The host and the user stay, since they say where the action goes. */
static const char *mask_url(struct secret_scan *scan, const char *authority)
{
	const char *colon = NULL, *sign = NULL;

	for (const char *at = authority; is(scan, at, INERT | KEPT) && !strchr("/?#", *at); at++) {
		if (*at == ':' && !colon)
			colon = at;
		if (*at == '@')
			sign = at;
	}
	if (sign && colon && colon < sign)
		return hide(scan, colon + 1, sign);
	if (sign && secret_fits(SECRET_MAYBE, authority, (size_t)(sign - authority), true))
		return hide(scan, authority, sign);
	return authority;
}

static const char *skip_base64(const struct secret_scan *scan, const char *at)
{
	while (at < scan->end &&
	       (isalnum((unsigned char)*at) || *at == '+' || *at == '/' || *at == '='))
		at++;
	return at;
}

/* Only what looks like a line of the key: anything else may be a command. */
static const char *mask_key_line(struct secret_scan *scan, const char *at)
{
	size_t left = (size_t)(scan->end - at);
	struct secret_scan near = { .end = at +
					   (left < SECRET_LOOK_BYTES ? left : SECRET_LOOK_BYTES) };
	const char *line = at + (*at == '-'); /* removed, in a diff */
	const char *end = skip_base64(&near, line), *next = end;
	size_t len = (size_t)(end - line);

	if (at - scan->key_line > KEY_GAP_MAX_BYTES || reads(scan, at, "-----END")) {
		scan->key_line = NULL;
		return at;
	}
	if (len < KEY_LINE_MIN_BYTES) {
		while (next < scan->end && next - end < KEY_END_GAP_MAX_BYTES &&
		       !reads(scan, next, "-----END"))
			next++;
		if (!reads(scan, next, "-----END"))
			return at;
	}
	if (!secret_is_key_line(line, len))
		return at;
	scan->key_line = skip_base64(scan, end);
	return hide(scan, line, scan->key_line);
}

static const char *mask_word(struct secret_scan *scan, const char *word, const char *end)
{
	size_t len = (size_t)(end - word), kept;
	bool expanded =
		word > scan->start &&
		(word[-1] == '$' || (word[-1] == '{' && word - 1 > scan->start && word[-2] == '$'));
	const char *next;

	if (!expanded && (len >= SECRET_ISSUED_MIN_BYTES || reads(scan, end, "."))) {
		next = word + secret_issued(word, (size_t)(scan->end - word), &kept);
		if (next > word)
			return hide(scan, word + kept, next);
	}
	if (end < scan->end && *end == ':' && reads(scan, end, "://"))
		return mask_url(scan, end + 3);
	if (*word == '-' && (next = mask_flag(scan, word, end)) > end)
		return next;
	if (scan->copied > word)
		return end;
	if (len == 7 && reads(scan, word, "PRIVATE KEY")) {
		scan->key_line = end + strlen(" KEY");
		return scan->key_line;
	}
	if (len == 6 && reads(scan, end, " ") && strncasecmp(word, "bearer", len) == 0)
		return mask_value(scan, end + 1, SECRET_TOKEN, true);
	scan->takes_p |= secret_takes_p(word, len);
	return mask_assigned(scan, word, end);
}

bool secret_scan_text(struct secret_scan *scan, const char *bytes, size_t len,
		      enum secret_kind kind)
{
	const char *at;

	scan->start = scan->copied = bytes;
	scan->end = bytes + len;
	scan->pending = SECRET_NONE;
	scan->key_line = NULL;
	mask_value(scan, bytes, kind, false);
	for (at = scan->copied; at < scan->end;) {
		const char *next = scan->key_line ? mask_key_line(scan, at) : at;

		if (next > at) {
			at = next;
			continue;
		}
		if (classes[(unsigned char)*at] & WORD) {
			at = mask_word(scan, at, skip(scan, at, WORD));
			continue;
		}
		if (*at == '\n' || *at == ';' || *at == '|' || *at == '&')
			scan->takes_p = false;
		/* A line goes on, or tool output spells white space out, right before a token. */
		at += 1 + (*at == '\\' && at + 1 < scan->end && at[1] && strchr("\nnrt", at[1]));
	}
	if (scan->copied == bytes)
		return false;
	buf_add(scan->out, scan->copied, (size_t)(scan->end - scan->copied));
	return true;
}
