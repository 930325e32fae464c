#include "policy/mask/quote_state.h"

#include <ctype.h>

bool quote_state_evaluates(const char *word, size_t len)
{
	/* What echo and printf write may be piped to a shell. */
	static const char *const words[] = { "eval",   "ssh",      "echo",    "printf",
					     "watch",  "trap",     "alias",   "tmux",
					     "screen", "parallel", "-command" };

	if (len > 1 && len <= 4 && *word == '-' && word[len - 1] == 'c')
		return true;
#pragma GCC unroll 16
	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (strlen(words[i]) == len && memcmp(word, words[i], len) == 0)
			return true;
	return false;
}

static const char *skip_word(const char *at, const char *end)
{
	while (at < end && (isalnum((unsigned char)*at) || *at == '_' || *at == '-'))
		at++;
	return at;
}

static void read_quote(struct quote_state *state, int quote, int before)
{
	state->lost |= before == '$' && quote == '\'' && !state->outer;
	if (state->outer && state->outer != quote) {
		state->inner = state->inner ? 0 : quote;
		return;
	}
	/* A string that goes on after its quote closes, or is a call's argument: system("..."). */
	state->inner_lost |= state->inner || (!state->outer && isalnum(before));
	state->evaluations += before == '(';
	state->outer = state->outer ? 0 : quote;
	state->inner = 0;
}

/* Returns the last byte that it read. */
static const char *read_symbol(struct quote_state *state, const char *at, const char *end)
{
	int before = at > state->start ? (unsigned char)at[-1] : ' ',
	    next = at + 1 < end ? (unsigned char)at[1] : ' ';
	const char *name_end;

	if (*at == '\n') {
		/* A quote that spans lines is more often an apostrophe in prose. */
		*state = (struct quote_state){
			.start = state->start,
			.lost = state->lost || (state->outer && !state->in_comment),
		};
	} else if (*at == '\\') {
		state->inner_lost |= state->outer != 0;
		return at + (state->outer != '\'' && !state->in_comment && at + 1 < end);
	} else if (*at == '\'' || *at == '"') {
		read_quote(state, *at, before);
		state->evaluations += state->inner && before == '(';
	} else if (*at == '`' || (*at == '$' && (next == '(' || next == '{'))) {
		/* Quotes start afresh within a substitution. */
		name_end = skip_word(*at == '`' || at + 2 > end ? at + 1 : at + 2, end);
		if (name_end == end || *name_end != (next == '(' ? ')' : '}'))
			*(state->outer == '"' ? &state->lost : &state->inner_lost) = true;
	} else if (!state->outer) {
		state->in_comment |= *at == '#' && isspace(before);
		state->evaluations += *at == '<' && before == '<' && next == '<';
		if ((*at == ';' || *at == '|' || *at == '&') && next == ' ')
			state->evaluations = 0;
	}
	return at;
}

int quote_state_depth(struct quote_state *state, const char *place)
{
	const char *at = state->at;

	while (at < place && !state->lost) {
		const char *end = skip_word(at, place);

		state->evaluations += end > at && quote_state_evaluates(at, (size_t)(end - at));
		at = end > at ? end : read_symbol(state, at, place) + 1;
	}
	state->at = at;
	if (state->lost || (state->inner && state->inner_lost))
		return -1;
	return (state->outer != 0) + (state->inner != 0) - state->evaluations;
}
