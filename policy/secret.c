#include "policy/secret.h"

#include "policy/base/text.h"

#include <ctype.h>
#include <strings.h>

#define WORD(text) text, sizeof(text) - 1

struct word {
	const char *text;
	size_t len;
};

/* clang-format off */
/* How a name ends, in any case. Without glued, it must be a whole part: "db_pass", not "bypass". */
static const struct ending {
	const char *text;
	size_t len;
	enum secret_kind kind;
	bool glued;
} endings[] = {
	{ WORD("password"), SECRET_PASSWORD, true },   { WORD("passwd"), SECRET_PASSWORD, true },
	{ WORD("passphrase"), SECRET_PASSWORD, true }, { WORD("_pass"), SECRET_PASSWORD, true },
	{ WORD("sshpass"), SECRET_PASSWORD, true },    { WORD("_pwd"), SECRET_PASSWORD, true },
	{ WORD("token"), SECRET_TOKEN, true },         { WORD("secret"), SECRET_TOKEN, true },
	{ WORD("apikey"), SECRET_TOKEN, true },        { WORD("api_key"), SECRET_TOKEN, true },
	{ WORD("secret_key"), SECRET_TOKEN, true },    { WORD("secretkey"), SECRET_TOKEN, true },
	{ WORD("access_key"), SECRET_TOKEN, true },    { WORD("accesskey"), SECRET_TOKEN, true },
	{ WORD("private_key"), SECRET_TOKEN, true },   { WORD("key_base"), SECRET_TOKEN, false },
	{ WORD("cookie"), SECRET_TOKEN, false },       { WORD("credentials"), SECRET_MAYBE, false },
	{ WORD("credential"), SECRET_MAYBE, false },   { WORD("key"), SECRET_MAYBE, false },
	{ WORD("auth"), SECRET_MAYBE, false },         { WORD("pat"), SECRET_MAYBE, false },
	{ WORD("sig"), SECRET_MAYBE, false },          { WORD("signature"), SECRET_MAYBE, false },
	{ WORD("authorization"), SECRET_CREDENTIAL, true },
};

/* Each is followed by at least 16 bytes. A dotted one has parts, as a JSON Web Token has. */
static const struct prefix {
	const char *text;
	size_t len;
	bool dotted;
} prefixes[] = {
	{ WORD("sk-"), false },      { WORD("sk_live_"), false }, { WORD("sk_test_"), false },
	{ WORD("rk_live_"), false }, { WORD("whsec_"), false },   { WORD("github_pat_"), false },
	{ WORD("ghp_"), false },     { WORD("gho_"), false },     { WORD("ghu_"), false },
	{ WORD("ghs_"), false },     { WORD("ghr_"), false },     { WORD("glpat-"), true },
	{ WORD("xoxb-"), false },    { WORD("xoxp-"), false },    { WORD("xoxa-"), false },
	{ WORD("xapp-"), false },    { WORD("AKIA"), false },     { WORD("ASIA"), false },
	{ WORD("AIza"), false },     { WORD("ya29."), true },     { WORD("GOCSPX-"), false },
	{ WORD("npm_"), false },     { WORD("pypi-"), false },    { WORD("hf_"), false },
	{ WORD("xai-"), false },     { WORD("gsk_"), false },     { WORD("dop_v1_"), false },
	{ WORD("dckr_pat_"), false }, { WORD("hvs."), false },    { WORD("SG."), true },
	{ WORD("AGE-SECRET-KEY-"), false }, { WORD("approvd_"), false }, { WORD("eyJ"), true },
};

static const struct word schemes[] = { { WORD("bearer") }, { WORD("basic") }, { WORD("token") }, { WORD("bot") } };
static const struct word take_p[] = {
	{ WORD("mysql") }, { WORD("mysqldump") }, { WORD("mysqladmin") }, { WORD("mariadb") },
	{ WORD("sshpass") }, { WORD("login") },
};
static const struct word not_secrets[] = {
	{ WORD("true") }, { WORD("false") }, { WORD("null") }, { WORD("none") }, { WORD("undefined") },
	{ WORD("string") },
};
/* A variable with one of these as its last part says where a secret is, or how it is used. */
static const struct word harmless_parts[] = {
	{ WORD("file") }, { WORD("path") }, { WORD("dir") }, { WORD("sock") }, { WORD("url") },
	{ WORD("limit") }, { WORD("type") },
};
/* clang-format on */

enum {
	NAME_MIN_BYTES = 3,
	ISSUED_MIN_REST = 16,
	PASSWORD_MIN_BYTES = 4,
	TOKEN_MIN_BYTES = 6,
	RANDOM_MIN_BYTES = 16
};

static inline bool is_among(const char *text, size_t len, const struct word *words, size_t count)
{
#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++)
		if (words[i].len == len && (*text | 0x20) == words[i].text[0] &&
		    strncasecmp(text, words[i].text, len) == 0)
			return true;
	return false;
}

static bool has_ending(const char *name, size_t len, const struct ending *ending)
{
	const char *tail;

	if (len < ending->len)
		return false;
	tail = name + len - ending->len;
	for (size_t i = ending->len; i--;)
		if (ending->text[i] == '_' ? tail[i] != '_' && tail[i] != '-'
					   : (tail[i] | 0x20) != ending->text[i])
			return false;
	return ending->glued || tail == name || !isalpha((unsigned char)tail[-1]) ||
	       (isupper((unsigned char)*tail) && islower((unsigned char)tail[-1]));
}

/* Asked of every word. Unrolled, the table becomes a few comparisons with constants. */
enum secret_kind secret_kind_of_name(const char *name, size_t len)
{
	if (len < NAME_MIN_BYTES)
		return SECRET_NONE;
#pragma GCC unroll 32
	for (size_t i = 0; i < COUNT_OF(endings); i++) {
		const char *end = endings[i].text + endings[i].len;

		if ((name[len - 1] | 0x20) == end[-1] && (name[len - 2] | 0x20) == end[-2] &&
		    has_ending(name, len, &endings[i]))
			return endings[i].kind;
	}
	return SECRET_NONE;
}

enum secret_kind secret_kind_of_flag(const char *flag, size_t len)
{
	static const struct word logins[] = { { WORD("u") },
					      { WORD("-user") },
					      { WORD("-proxy-user") } };

	if (len > 1 && is_among(flag + 1, len - 1, logins, COUNT_OF(logins)))
		return SECRET_LOGIN;
	return secret_kind_of_name(flag, len);
}

static int letter_class(char c)
{
	return isupper((unsigned char)c)   ? 1
	       : islower((unsigned char)c) ? 2
	       : isdigit((unsigned char)c) ? 3
					   : 0;
}

/* Words and paths seldom switch between capitals, small letters and digits. */
static bool looks_random(const char *value, size_t len)
{
	size_t switches = 0;

	for (size_t i = 1; i < len; i++) {
		int before = letter_class(value[i - 1]), now = letter_class(value[i]);

		switches += before && now && before != now;
	}
	return len >= RANDOM_MIN_BYTES && switches * 5 >= len;
}

/* A word, or a name in a program. */
static bool is_ordinary(const char *value, size_t len)
{
	for (size_t i = isupper((unsigned char)*value) ? 1 : 0; i < len; i++)
		if (!islower((unsigned char)value[i]) && value[i] != '_' && value[i] != '.')
			return false;
	return true;
}

/* A path or a URL is what the reviewer has to see, whatever the variable is called. */
static bool is_place(const char *value, size_t len)
{
	if (memmem(value, len, "://", 3) || memmem(value, len, "../", 3))
		return true;
	if (*value == '/')
		return memchr(value, '.', len) || !looks_random(value, len);
	return strchr(".~@$", *value) && memchr(value, '/', len);
}

bool secret_is_relative_path(const char *value, size_t len)
{
	return memchr(value, '/', len) && !looks_random(value, len);
}

bool secret_is_key_line(const char *run, size_t len)
{
	return len >= PASSWORD_MIN_BYTES && !is_ordinary(run, len) &&
	       !(len >= RANDOM_MIN_BYTES && secret_is_relative_path(run, len));
}

const char *secret_find_host(const char *value, size_t len)
{
	const char *sign = memrchr(value, '@', len), *at = sign;
	bool dotted = false;

	if (!sign)
		return NULL;
	while (++at < value + len && *at != ':' && *at != '/') {
		if (!isalnum((unsigned char)*at) && *at != '-' && *at != '.')
			return NULL;
		dotted |= at[-1] == '.';
	}
	return dotted ? sign : NULL;
}

bool secret_fits(enum secret_kind kind, const char *value, size_t len, bool apart)
{
	if (len < PASSWORD_MIN_BYTES || is_place(value, len) ||
	    is_among(value, len, not_secrets, COUNT_OF(not_secrets)))
		return false;
	if ((apart || kind == SECRET_CREDENTIAL) && is_ordinary(value, len))
		return false;
	if (kind == SECRET_MAYBE)
		return looks_random(value, len);
	return kind == SECRET_PASSWORD ||
	       (len >= TOKEN_MIN_BYTES && !secret_is_relative_path(value, len));
}

static size_t token_len(const char *text, size_t len, bool dotted)
{
	size_t i = 0;

	while (i < len && (isalnum((unsigned char)text[i]) || text[i] == '_' || text[i] == '-' ||
			   (dotted && text[i] == '.' && i + 1 < len && text[i + 1] != '.')))
		i++;
	return i;
}

/* Short parts at the end are no token's, and may be a domain's. */
static size_t without_short_parts(const char *text, size_t len)
{
	const char *dot, *end = text + len;

	while ((dot = memrchr(text, '.', len)) && text + len - dot <= ISSUED_MIN_REST &&
	       end - dot <= SECRET_LOOK_BYTES)
		len = (size_t)(dot - text);
	return len;
}

size_t secret_issued(const char *text, size_t len, size_t *prefix)
{
	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		const struct prefix *row = &prefixes[i];
		const char *rest;
		size_t seen;

		if (*text != *row->text || len < row->len + ISSUED_MIN_REST ||
		    memcmp(text, row->text, row->len) != 0)
			continue;
		rest = text + row->len;
		len -= row->len;
		seen = token_len(rest, len < SECRET_LOOK_BYTES ? len : SECRET_LOOK_BYTES,
				 row->dotted);
		if (seen < ISSUED_MIN_REST || (memchr(rest, '_', seen) && is_ordinary(rest, seen)))
			return 0;
		*prefix = row->len;
		len = without_short_parts(rest, token_len(rest, len, row->dotted));
		/* Without its parts it is any JSON in base64, which may be what a command runs. */
		return *text == 'e' && !memchr(rest, '.', len) ? 0 : row->len + len;
	}
	return 0;
}

bool secret_is_scheme(const char *word, size_t len)
{
	return is_among(word, len, schemes, COUNT_OF(schemes));
}

bool secret_takes_p(const char *word, size_t len)
{
	return len >= 5 && is_among(word, len, take_p, COUNT_OF(take_p));
}

bool secret_is_variable(const char *name)
{
	const char *last = strrchr(name, '_');
	size_t len = strlen(name);

	/* git refuses to start when one of these is missing, and each holds a setting's name. */
	if (text_starts(name, "GIT_CONFIG_KEY_") ||
	    (last &&
	     is_among(last + 1, strlen(last + 1), harmless_parts, COUNT_OF(harmless_parts))))
		return false;
	for (size_t end = 1; end <= len; end++)
		if ((end == len || name[end] == '_') &&
		    secret_kind_of_name(name, end) != SECRET_NONE)
			return true;
	return false;
}
