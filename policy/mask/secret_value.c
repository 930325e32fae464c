#include "policy/mask/secret_value.h"

#include "policy/mask.h"

const char *secret_hide(struct secret_scan *scan, const char *at, const char *to, bool expands)
{
	while (at < to) {
		const char *run = at;

		while (run < to && !is(scan, run, KEPT | SYNTAX))
			run++;
		if (run > at &&
		    !(run - at == sizeof(MASK_TEXT) - 1 && reads(scan, at, MASK_TEXT))) {
			buf_add(scan->out, scan->copied, (size_t)(at - scan->copied));
			buf_add_text(scan->out, MASK_TEXT);
			scan->copied = run;
			if (scan->found)
				scan->found(scan->found_arg, at, run);
		}
		at = run + 1;
		if (run < to && *run == '$' && expands) {
			while (at < to && is(scan, at, WORD) && *at != '-')
				at++;
			if (at == run + 1 && at < to && (*at == '@' || *at == '-'))
				at++;
			else if (secret_is_random_piece(run + 1, (size_t)(at - run - 1)) &&
				 is(scan, run - (run > scan->start), INERT) && run[-1] != '=')
				at = run + 1;
		}
	}
	return to;
}

const char *secret_value_walk(struct secret_scan *scan, const struct secret_value *value,
			      bool hiding)
{
	const struct secret_scan part = { .end = value->limit };
	const char *at = value->start, *last = at;
	bool literal = value->context == SECRET_IN_LITERAL;

	while (at < value->limit) {
		const char *piece = skip(&part, at, SYNTAX),
			   *end = skip(&part, piece, INERT | KEPT);
		size_t gap = (size_t)(piece - at), len;

		if (memchr(at, '`', gap) || holds(at - (at > value->start), piece, "$(") ||
		    holds(at - (at > value->start), piece, "${")) {
			if (value->expands)
				break;
			literal = false;
		}
		while (literal && end < value->limit && !is(scan, end, SYNTAX))
			end++;
		len = (size_t)(end - piece);
		if (!len || (!literal && gap && piece[-1] == '\\' && strchr("nrt", *piece)))
			break;
		if (!literal && gap &&
		    (value->context == SECRET_IN_SHELL ||
		     secret_issued(piece, len, &(size_t){ 0 })))
			break;
		if (literal || !gap || secret_is_random_piece(piece, len) ||
		    (value->context == SECRET_IN_DATA && gap == 1 && *at == '&' && last == at &&
		     !memchr(piece, '=', len)))
			last = hiding ? secret_hide(scan, piece, end, value->expands) : end;
		else if (find_any(piece, end, "=:") < end || reads(scan, end, " "))
			break; /* It may name the next secret, or be a program with arguments. */
		at = end;
	}
	return last;
}

/* A quoted text that is run later, as a package's script is, has options, paths or operators. */
static bool reads_as_command(const char *at, const char *end)
{
	return holds(at, end, " ") &&
	       (find_any(at, end, "/\n") < end || holds(at, end, " -") || holds(at, end, "| ") ||
		holds(at, end, "&& ") || holds(at, end, "; "));
}

const char *secret_value_mask(struct secret_scan *scan, struct secret_value value,
			      enum secret_kind kind)
{
	const char *at = value.start, *first, *last, *host;
	const struct secret_scan near = { .end = ahead(scan, at, SECRET_LOOK_BYTES) };

	first = skip(&near, at, INERT | KEPT);
	first = first < value.limit ? first : value.limit;
	size_t len = (size_t)(first - at);
	if (kind == SECRET_LOGIN) {
		value.start = memchr(at, ':', len);
		if (!value.start ||
		    secret_is_relative_path(value.start, (size_t)(first - value.start)))
			return at;
		value.start++;
		return secret_value_mask(scan, value, SECRET_PASSWORD);
	}
	if (kind == SECRET_CREDENTIAL && reads(scan, first, " ") && secret_is_scheme(at, len)) {
		value.start = first + 1;
		value.limit = find_any(first + 1, ahead(scan, first, AHEAD_MAX_BYTES), " \t\n\"'");
		value.apart = false;
		return secret_value_mask(scan, value, SECRET_TOKEN);
	}
	/* Only a password has spaces in it. */
	if (kind != SECRET_PASSWORD || reads_as_command(at, value.limit))
		value.limit = find_any(at, value.limit, " \t\n");
	if (!len && kind != SECRET_PASSWORD && value.context != SECRET_IN_LITERAL)
		return at;
	last = secret_value_walk(scan, &value, false);
	/* What a bracket follows is code that computes the secret. */
	if (len && first[-1] != '$' && (reads(scan, first, "(") || reads(scan, first, "[")) &&
	    value.context != SECRET_IN_LITERAL && (last == first || value.apart))
		return at;
	host = secret_find_host(at, (size_t)(last - at));
	if (host && secret_fits(kind, at, (size_t)(host - at), value.apart))
		value.limit = host;
	else if (!secret_fits(kind, at, len, value.apart) &&
		 (last <= first || !secret_fits(kind, at, (size_t)(last - at), value.apart)))
		return at;
	else if (last == value.limit)
		value.limit = skip(scan, last, INERT | KEPT);
	return secret_value_walk(scan, &value, true);
}

const char *secret_find_closing_quote(const struct secret_scan *scan, const char *at, int quote)
{
	for (const char *end = ahead(scan, at, AHEAD_MAX_BYTES); at < end && *at != '\n'; at++) {
		if (quote == '\'' && (reads(scan, at, "'\\''") || reads(scan, at, "'\"'\"'")))
			at += at[1] == '"' ? 4 : 3;
		else if (*at == quote)
			return at;
		else if (*at == '\\' && quote == '"' && at + 1 < end)
			at++;
	}
	return NULL;
}

struct secret_value secret_value_at(struct secret_scan *scan, const char *at,
				    enum quote_owner trusted)
{
	int quote =
		at > scan->start && (at[-1] == '"' || at[-1] == '\'') ? (unsigned char)at[-1] : 0;
	struct secret_value value = { .start = at, .context = scan->context, .expands = true };
	enum quote_owner owner = quote_state_advance(&scan->quotes, at);
	const struct quote_state *open = &scan->quotes;
	bool is_data = scan->context == SECRET_IN_DATA ||
		       (open->quote && (owner == OWNER_DATA || owner == OWNER_SECRET));

	if (value.context == SECRET_IN_SHELL &&
	    (open->quote || open->lost || open->after_here_document))
		value.context = SECRET_IN_CODE;
	if (quote && (at - 1 == scan->start || at[-2] != '\\'))
		value.limit = secret_find_closing_quote(scan, at, quote);
	if (!value.limit) {
		value.limit = find_any(at, ahead(scan, at, AHEAD_MAX_BYTES), " \t\n\"'");
		value.context = is_data ? SECRET_IN_DATA : value.context;
	} else if ((is_data ||
		    (open->quote == quote && (owner == trusted || owner == OWNER_DECLARED))) &&
		   (open->quote == quote || !memchr(at, open->quote, (size_t)(value.limit - at))) &&
		   !reads_as_command(at, value.limit)) {
		value.context = SECRET_IN_LITERAL;
		value.expands = quote == '"' || open->quote == '"' || *at == '$';
	}
	return value;
}

struct secret_value secret_value_whole(const struct secret_scan *scan)
{
	const char *at = scan->start, *limit = ahead(scan, at, AHEAD_MAX_BYTES);
	bool is_code = scan->may_be_run || reads_as_command(at, limit);

	return (struct secret_value){ at, limit, is_code ? SECRET_IN_CODE : SECRET_IN_LITERAL,
				      .expands = reads(scan, at, "$") };
}
