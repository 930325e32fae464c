/*
 * Given where a secret starts, says how far it goes and hides it. secret_scan.c finds the starts,
 * and shares the ways of stepping through a text that are here.
 */
#pragma once

#include "policy/mask/secret_scan.h"

/* How far to look for the end of a quote, a URL's login or a command. */
enum { AHEAD_MAX_BYTES = 256 };

/*
 * WORD is part of a name, and INERT may be hidden. KEPT and SYNTAX mean something to a shell, and
 * stay; a secret always goes on after KEPT. A character of three bytes or more ends an unquoted
 * secret, since such scripts put no space after a word.
 */
enum { WORD = 1, INERT = 2, KEPT = 4, SYNTAX = 8 };

/* clang-format off */
static const uint8_t classes[256] = {
	['a' ... 'z'] = WORD | INERT, ['A' ... 'Z'] = WORD | INERT, ['0' ... '9'] = WORD | INERT,
	['_'] = WORD | INERT, ['-'] = WORD | INERT,
	['+'] = INERT, ['/'] = INERT, ['='] = INERT, ['.'] = INERT, ['@'] = INERT, ['%'] = INERT,
	[':'] = INERT, ['^'] = INERT, [0x80 ... 0xdf] = INERT,
	['!'] = KEPT, ['#'] = KEPT, ['*'] = KEPT, ['?'] = KEPT, ['~'] = KEPT, ['$'] = KEPT,
	[0 ... ' '] = SYNTAX, ['|'] = SYNTAX, ['&'] = SYNTAX, [';'] = SYNTAX, ['<'] = SYNTAX,
	['>'] = SYNTAX, ['('] = SYNTAX, [')'] = SYNTAX, ['['] = SYNTAX, [']'] = SYNTAX,
	['{'] = SYNTAX, ['}'] = SYNTAX, [','] = SYNTAX, ['`'] = SYNTAX, ['\\'] = SYNTAX,
	['"'] = SYNTAX, ['\''] = SYNTAX,
};
/* clang-format on */

static inline bool is(const struct secret_scan *scan, const char *at, int class)
{
	return at < scan->end && classes[(unsigned char)*at] & class;
}

static inline const char *skip(const struct secret_scan *scan, const char *at, int class)
{
	while (is(scan, at, class))
		at++;
	return at;
}

static inline const char *skip_any(const struct secret_scan *scan, const char *at, const char *set)
{
	while (at < scan->end && *at && strchr(set, *at))
		at++;
	return at;
}

static inline bool reads(const struct secret_scan *scan, const char *at, const char *text)
{
	return (size_t)(scan->end - at) >= strlen(text) && memcmp(at, text, strlen(text)) == 0;
}

static inline const char *ahead(const struct secret_scan *scan, const char *at, ptrdiff_t max)
{
	return scan->end - at > max ? at + max : scan->end;
}

static inline const char *find_any(const char *at, const char *end, const char *set)
{
	for (const char *found; *set; set++)
		if (at < end && (found = memchr(at, *set, (size_t)(end - at))))
			end = found;
	return at < end ? end : at;
}

static inline bool holds(const char *at, const char *end, const char *text)
{
	return memmem(at, (size_t)(end - at), text, strlen(text));
}

/* Where a secret may be. It ends at limit, or sooner. */
struct secret_value {
	const char *start, *limit;
	enum secret_context context;
	bool expands; /* $NAME is a variable */
	bool apart;   /* it could as well be a word of a sentence */
};

/* Every secret is hidden here, and never with a byte that is KEPT or SYNTAX. */
const char *secret_hide(struct secret_scan *scan, const char *at, const char *to, bool expands);
/*
 * Goes through the pieces between a value's operators, and returns the end of the last one that is
 * secret. With hiding, it hides those.
 */
const char *secret_value_walk(struct secret_scan *scan, const struct secret_value *value,
			      bool hiding);
/* Hides the value if it fits the kind. Returns where the scan goes on. */
const char *secret_value_mask(struct secret_scan *scan, struct secret_value value,
			      enum secret_kind kind);
/* On the same line, or NULL. '\'' and '"'"' put an apostrophe in single quotes. */
const char *secret_find_closing_quote(const struct secret_scan *scan, const char *at, int quote);
/*
 * The value at a place, past its quote. trusted is a further owner for which a quote before this
 * value makes a literal.
 */
struct secret_value secret_value_at(struct secret_scan *scan, const char *at,
				    enum quote_owner trusted);
/* The whole text as a value, as a JSON member or an argument is. */
struct secret_value secret_value_whole(const struct secret_scan *scan);
