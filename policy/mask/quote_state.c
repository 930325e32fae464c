#include "policy/mask/quote_state.h"

#include "policy/mask/secret_shape.h"

/* clang-format off */
static const struct {
	const char *words;
	enum quote_owner owner;
} commands[] = {
	{ "export ", OWNER_NONE_YET },   { "env ", OWNER_NONE_YET },
	{ "sudo ", OWNER_NONE_YET },     { "const ", OWNER_NONE_YET },
	{ "echo ", OWNER_PRINTER },      { "printf ", OWNER_PRINTER },
	{ "sshpass -p ", OWNER_SECRET }, { "curl ", OWNER_DATA },
	{ "gh secret ", OWNER_DATA },    { "gh auth login ", OWNER_DATA },
	{ "docker login ", OWNER_DATA }, { "podman login ", OWNER_DATA },
	{ "helm registry login ", OWNER_DATA },
};
/* clang-format on */

static bool reads(const struct quote_state *state, const char *at, const char *text)
{
	return (size_t)(state->end - at) >= strlen(text) && memcmp(at, text, strlen(text)) == 0;
}

static const char *skip_word(const char *at, const char *end)
{
	while (at < end && (isalnum((unsigned char)*at) || *at == '_' || *at == '-'))
		at++;
	return at;
}

/* A command's first word, or an assignment before it. Returns where reading goes on. */
static const char *read_first_word(struct quote_state *state, const char *at, const char *end)
{
	size_t len = (size_t)(end - at);
	bool is_secret = secret_kind_of_name(at, len), is_quoted = state->quote;

	for (size_t i = 0; !is_quoted && i < COUNT_OF(commands); i++)
		if (reads(state, at, commands[i].words)) {
			state->owner = commands[i].owner;
			return at + strlen(commands[i].words);
		}
	state->owner = OWNER_UNKNOWN;
	if (is_quoted && end < state->end && *end == state->quote) {
		state->quote = 0;
		end++;
	}
	if (!is_quoted && reads(state, end, "="))
		state->owner = is_secret || reads(state, end - (len < 3 ? 0 : 3), "URL=")
				       ? OWNER_SECRET
				       : OWNER_VARIABLE;
	else if (!state->quote && is_secret && (reads(state, end, ":") || reads(state, end, " =")))
		state->owner = OWNER_DECLARED;
	else if (!is_quoted && reads(state, end, " ") && secret_is_client(at, len))
		state->owner = OWNER_CLIENT;
	return end;
}

static void read_unquoted(struct quote_state *state, const char *at)
{
	int before = at > state->start ? (unsigned char)at[-1] : ' ';

	state->in_comment |= *at == '#' && isspace(before);
	state->after_here_document |= *at == '<' && before == '<';
	state->lost |= *at == '\'' && before == '$';
	if (*at == '\'' || *at == '"') {
		state->quote = (unsigned char)*at;
	} else if (*at == ' ' || *at == '\t') {
		if (state->owner == OWNER_VARIABLE || state->owner == OWNER_SECRET)
			state->owner = OWNER_NONE_YET;
	} else if (strchr(";|&", *at) && !strchr("<>", before) && !reads(state, at, "&>")) {
		state->owner = OWNER_NONE_YET;
	} else if (strchr("()`]}", *at) || (state->owner == OWNER_NONE_YET && *at != '{')) {
		/* A bracket may start another command, or end one that was read as this. */
		state->owner = OWNER_UNKNOWN;
	}
}

/* Returns where reading goes on. */
static const char *read_symbol(struct quote_state *state, const char *at)
{
	if (*at == '\n') {
		/* A quote that spans lines is more often an apostrophe in prose. */
		state->lost |= state->quote && !state->in_comment;
		state->owner = OWNER_NONE_YET;
		state->quote = state->in_comment = 0;
	} else if (*at == '\\') {
		if (state->owner == OWNER_NONE_YET && !reads(state, at, "\\\n"))
			state->owner = OWNER_UNKNOWN;
		return at + 1 + (state->quote != '\'' && !state->in_comment && at + 1 < state->end);
	} else if (!state->quote) {
		read_unquoted(state, at);
	} else if (*at == state->quote) {
		state->quote = 0;
		if (state->owner == OWNER_DECLARED)
			state->owner = OWNER_UNKNOWN;
	} else if (state->owner == OWNER_NONE_YET) {
		state->owner = OWNER_UNKNOWN;
	}
	/* Quotes start afresh within a substitution. */
	if (state->quote == '"' && reads(state, at, "${"))
		state->lost |= !reads(state, skip_word(at + 2, state->end), "}");
	else if (state->quote == '"')
		state->lost |= *at == '`' || reads(state, at, "$(");
	return at + 1;
}

void quote_state_init(struct quote_state *state, const char *start, const char *end)
{
	*state = (struct quote_state){ start, start, end, .owner = OWNER_NONE_YET };
}

enum quote_owner quote_state_advance(struct quote_state *state, const char *place)
{
	while (state->at < place && !state->lost) {
		const char *end = state->owner == OWNER_NONE_YET ? skip_word(state->at, state->end)
								 : state->at;

		state->at = end > state->at ? read_first_word(state, state->at, end)
					    : read_symbol(state, state->at);
	}
	return state->lost ? OWNER_UNKNOWN : state->owner;
}
