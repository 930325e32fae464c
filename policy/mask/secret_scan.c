#include "policy/mask/secret_scan.h"

#include "policy/known/programs.h"
#include "policy/mask/secret_value.h"

/* Tools put numbers and file names before the lines of a key, and it may have headers. */
enum { KEY_LINE_MIN_BYTES = 40, KEY_GAP_MAX_BYTES = 160, KEY_END_GAP_MAX_BYTES = 32 };
/* How far to look for the end of a type, and of a piped word. */
enum { TYPE_MAX_BYTES = 40, INPUT_MAX_BYTES = 2048 };

/* What comes right before a password that is a bare argument. */
static const char *const phrases[] = { "IDENTIFIED BY ", "redis-cli AUTH ", "vault login " };

static const char *mask_value(struct secret_scan *scan, const char *at, enum secret_kind kind,
			      bool apart)
{
	if (kind == SECRET_NONE)
		return at;
	struct secret_value value = secret_value_at(scan, at, OWNER_DATA);
	value.apart = apart;
	return secret_value_mask(scan, value, kind);
}

static inline const char *skip_quote(const struct secret_scan *scan, const char *at)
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

/* The string in `name: type = "..."`, `name type = "..."` or `env["name"] = b"..."`; or NULL. */
static const char *find_initialiser(const struct secret_scan *scan, const char *name_end)
{
	const char *at = name_end, *end = ahead(scan, at, TYPE_MAX_BYTES);

	while (at < end && (is(scan, at, WORD) || (*at && strchr(" :[]<>&|?.*'", *at))))
		at++;
	if (!reads(scan, at - 1, " =") && !reads(scan, at - 1, "]=") && !reads(scan, at, "=>"))
		return NULL;
	at = skip_any(scan, at + 1 + reads(scan, at, "=>"), " ");
	at += reads(scan, at, "b") || reads(scan, at, "r");
	return skip_quote(scan, at) > at ? skip_quote(scan, at) : NULL;
}

/* NAME=value, "name": "value" and name = value. In `NAME= word` the word is a command. */
static const char *mask_assigned(struct secret_scan *scan, const char *word, const char *end)
{
	size_t len = (size_t)(end - word);
	const char *name_end = skip_quote(scan, end), *sign = name_end, *after, *gap, *value;
	bool assigns, bare_colon;

	while (sign < scan->end && (*sign == ' ' || *sign == '\t'))
		sign++;
	if (sign == scan->end || reads(scan, sign, "=="))
		return end;
	assigns = *sign == '=' || *sign == ':' ||
		  (*sign == ',' && word - scan->start >= 8 && reads(scan, word - 8, "define("));
	enum secret_kind kind = assigns || *sign == ']' ? secret_kind_of_name(word, len)
							: secret_kind_of_ending(word, len);
	/* Alone, these are ordinary words, but for PASS=X, Pwd=X, pw=X and pass:X. */
	if (assigns && sign == end && len <= 4 && !reads(scan, sign + 1, " ") &&
	    !strncasecmp(word, len == 4 ? "pass" : "pwd", len))
		kind = SECRET_PASSWORD;
	if (kind == SECRET_NONE)
		return end;
	if ((value = find_initialiser(scan, name_end))) {
		value = mask_value(scan, value, kind, false);
		if (scan->copied > end)
			return value;
	}
	if (!assigns)
		return kind == SECRET_MAYBE || name_end > end ? end
							      : mask_mentioned(scan, end, sign);
	after = sign + 1 + (reads(scan, sign, ":=") || reads(scan, sign, ":-"));
	gap = *sign == '=' && sign == name_end ? after : skip_any(scan, after, " \t");
	value = skip_quote(scan, gap + reads(scan, gap, "$'"));
	/* As in a refspec, where the word is the branch that is pushed to. */
	bare_colon = *sign == ':' && value == sign + 1 && kind != SECRET_PASSWORD;
	value = mask_value(scan, value, kind, (gap > after && value == gap) || bare_colon);
	return scan->copied > end ? value : end;
}

/* A command's words are looked up only once a flag is met. */
static uint64_t *read_programs(struct secret_scan *scan, const char *to)
{
	for (const char *at = scan->unread, *end; at < to; at = end + 1) {
		end = skip(scan, at, WORD);
		if (end > at)
			scan->programs |= secret_program(at, (size_t)(end - at));
	}
	scan->unread = to;
	return &scan->programs;
}

static const char *mask_flag(struct secret_scan *scan, const char *word, const char *end)
{
	size_t len = (size_t)(end - word);
	size_t own = secret_take_option(read_programs(scan, word), word, len);
	enum secret_kind kind = own ? SECRET_PASSWORD : secret_kind_of_flag(word, len);
	const char *value =
		own && own < len ? word + own : skip_any(scan, end, own ? " \t=" : " \t");
	/* Such as --token-refresh, which may take no value at all. */
	bool apart = !own && kind != SECRET_LOGIN && kind != secret_kind_of_ending(word, len);

	if (value == scan->end && !apart)
		scan->pending = kind;
	if (reads(scan, value, "-") || (value == end && !own) ||
	    reads(scan, skip_quote(scan, value), "pass:"))
		return end;
	value = skip_quote(scan, value);
	value = own ? secret_value_mask(scan, secret_value_at(scan, value, OWNER_CLIENT), kind)
		    : mask_value(scan, value, kind, apart);
	return scan->copied > word && value > end ? value : end;
}

/* Whether a command takes a secret on its standard input, and names no shell that would run it. */
static bool takes_secret(const struct secret_scan *scan, const char *at, const char *end)
{
	bool takes = secret_is_read_by(at, (size_t)(end - at));

	for (; takes && at < end; at = skip(scan, at, WORD) + 1) {
		char name[8];

		snprintf(name, sizeof(name), "%.*s", (int)(skip(scan, at, WORD) - at), at);
		takes = !programs_is_shell(name);
	}
	return takes;
}

/* Any reader but a known one may run its input, so an ordinary word stays. */
static const char *mask_input(struct secret_scan *scan, const char *at, const char *reader)
{
	struct quote_state quotes;

	quote_state_init(&quotes, skip_any(scan, reader, " "), scan->end);
	bool is_known = quote_state_advance(&quotes, ahead(scan, quotes.start, 1)) == OWNER_DATA;
	struct secret_value value =
		secret_value_at(scan, skip_quote(scan, at), is_known ? OWNER_PRINTER : OWNER_DATA);
	value.apart = !is_known && scan->context != SECRET_IN_DATA;
	return secret_value_mask(scan, value, SECRET_PASSWORD);
}

/* echo VALUE | login --password-stdin, where options and printf's format may come first. */
static const char *mask_piped(struct secret_scan *scan, const char *end)
{
	const char *limit = ahead(scan, end, AHEAD_MAX_BYTES), *at = skip_any(scan, end, " ");
	const char *value, *pipe = NULL;

	while (at < limit && (*at == '-' || reads(scan, skip_quote(scan, at), "%s")))
		at = skip_any(scan, find_any(at, limit, " "), " ");
	value = skip_quote(scan, at);
	if (value > at)
		pipe = secret_find_closing_quote(scan, value, value[-1]);
	pipe = find_any(pipe ? pipe : at, ahead(scan, at, INPUT_MAX_BYTES), " |;&\n");
	pipe = skip_any(scan, pipe, " \\\n");
	if (!reads(scan, pipe, "|"))
		return end;
	pipe = skip_any(scan, pipe + 1, " \\\n");
	if (!takes_secret(scan, pipe, find_any(pipe, ahead(scan, pipe, AHEAD_MAX_BYTES), "|;&#")))
		return end;
	value = mask_input(scan, at, pipe);
	return scan->copied > end ? value : end;
}

/* login --password-stdin <<< VALUE */
static const char *mask_here_string(struct secret_scan *scan, const char *sign)
{
	const char *at = sign;

	while (at > scan->start && sign - at < AHEAD_MAX_BYTES && !strchr("|;&\n", at[-1]))
		at--;
	if (takes_secret(scan, at, sign))
		mask_input(scan, skip_any(scan, sign + 3, " "), at);
	return scan->copied > sign ? scan->copied : sign + 3;
}

/* In host:80/a@b the @ is in the path. With a user before it, 80/a would be the password. */
static bool is_port(const struct secret_scan *scan, const char *host, const char *colon, bool web)
{
	const char *end = skip_any(scan, colon + 1, "0123456789");

	return (reads(scan, colon, ":$") || find_any(end, end + (end < scan->end), "/?#") == end) &&
	       (web || isdigit((unsigned char)*host) || holds(host, colon, ".") ||
		reads(scan, host, "localhost:"));
}

/* As in https://TOKEN:x-oauth-basic@github.com, or with an empty password. */
static bool is_token_as_user(const struct secret_scan *scan, const char *user, const char *colon)
{
	const size_t len = (size_t)(colon - user);

	return colon <= skip(scan, user, INERT | KEPT) &&
	       (secret_issued(user, len, &(size_t){ 0 }) ||
		((reads(scan, colon, ":@") || reads(scan, colon, ":x-oauth-basic@")) &&
		 secret_fits(SECRET_MAYBE, user, len, true)));
}

/* The host and the user stay, since they say where the action goes. */
static const char *mask_url(struct secret_scan *scan, const char *scheme, const char *authority)
{
	const char *end = ahead(scan, authority, AHEAD_MAX_BYTES), *next, *colon, *sign, *path;

	scan->in_url = true;
	if (!(sign = memchr(authority, '@', (size_t)(end - authority))))
		return authority;
	end = find_any(authority, end, " \t\n\"'");
	next = memmem(authority, (size_t)(end - authority), "://", 3);
	end = next ? next : end;
	if (sign >= end)
		return authority;
	sign = memrchr(sign, '@', (size_t)(find_any(sign, end, "/?#;|&<>(),") - sign));
	path = find_any(authority, sign, "/?#[");
	colon = find_any(authority, path, ":");
	if (colon == path)
		return path == sign && sign <= skip(scan, authority, INERT | KEPT) &&
				       secret_fits(SECRET_MAYBE, authority,
						   (size_t)(sign - authority), true)
			       ? secret_hide(scan, authority, sign, true)
			       : authority;
	if (path < sign && is_port(scan, authority, colon, reads(scan, scheme, "http")))
		return authority;
	if (is_token_as_user(scan, authority, colon))
		secret_hide(scan, authority, colon, true);
	enum quote_owner owner = quote_state_advance(&scan->quotes, scheme);
	struct secret_value value = secret_value_at(scan, colon + 1, OWNER_DATA);
	value.limit = sign;
	if (value.context == SECRET_IN_DATA ||
	    (owner == OWNER_CLIENT && scan->quotes.quote && scheme[-1] == scan->quotes.quote)) {
		value.context = SECRET_IN_LITERAL;
		value.expands = scan->quotes.quote == '"' || colon[1] == '$';
	}
	return secret_value_walk(scan, &value, true);
}

/* Whoever knows a webhook's URL can post to it. Its host stays. */
static const char *mask_url_part(struct secret_scan *scan, const char *word, const char *end)
{
	const char *name = word + (reads(scan, word, "web") ? 3 : 0);

	if (scan->in_webhook && (word[-1] == '/' || word[-1] == ':') &&
	    !is(scan, end + reads(scan, end, "."), WORD) &&
	    secret_is_webhook_key(word, (size_t)(end - word)))
		return secret_hide(scan, word, end, false);
	scan->in_webhook |= (reads(scan, name, "hook") && end - name <= 6) ||
			    reads(scan, word, "telegram.org/bot");
	return word;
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
	return secret_hide(scan, line, scan->key_line, false);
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
			return secret_hide(scan, word + kept, next, false);
	}
	if (end < scan->end && *end == ':' && reads(scan, end, "://"))
		return mask_url(scan, word, end + 3);
	if (scan->in_url && (next = mask_url_part(scan, word, end)) > word)
		return next;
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
	for (size_t i = 0; i < COUNT_OF(phrases); i++)
		if (*word == *phrases[i] && reads(scan, word, phrases[i]) &&
		    !reads(scan, next = word + strlen(phrases[i]), "-"))
			return mask_value(scan, skip_quote(scan, next), SECRET_PASSWORD, false);
	if ((len == 4 && reads(scan, word, "echo ")) || (len == 6 && reads(scan, word, "printf ")))
		return mask_piped(scan, end);
	if (scan->found)
		return end;
	return len > 2 || reads(scan, word, "pw=") ? mask_assigned(scan, word, end) : end;
}

bool secret_scan_text(struct secret_scan *scan, const char *bytes, size_t len,
		      enum secret_kind kind)
{
	const char *at;

	scan->start = scan->copied = scan->unread = bytes;
	scan->end = bytes + len;
	scan->pending = SECRET_NONE;
	scan->key_line = NULL;
	quote_state_init(&scan->quotes, bytes, scan->end);
	scan->in_url = scan->in_webhook = false;
	if (kind != SECRET_NONE)
		secret_value_mask(scan, secret_value_whole(scan), kind);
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
		if (!is(scan, at, SYNTAX) || (*at == ' ' && !scan->in_url)) {
			at++;
			continue;
		}
		scan->in_url = scan->in_webhook = false;
		if (*at == '\n' || *at == ';' || *at == '|' || *at == '&') {
			scan->programs = 0;
			scan->unread = at;
		}
		if (*at == '<' && reads(scan, at, "<<<")) {
			at = mask_here_string(scan, at);
			continue;
		}
		/* A line goes on, or tool output spells white space out, right before a token. */
		at += 1 + (*at == '\\' && at + 1 < scan->end && at[1] && strchr("\nnrt", at[1]));
	}
	if (len < SECRET_LOOK_BYTES)
		read_programs(scan, scan->end);
	if (scan->copied == bytes)
		return false;
	buf_add(scan->out, scan->copied, (size_t)(scan->end - scan->copied));
	return true;
}
