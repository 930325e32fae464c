/* Reads only enough to find the definitions, and gives up wherever two lexers might disagree. */
#include "sandbox/proxy/request_kind.h"

#define BLOCK_QUOTE "\"\"\""

struct graphql_lexer {
	char closers[GRAPHQL_MAX_DEPTH];
	size_t depth;
	bool in_definition;
	size_t operations;
};

/* Each of these returns the length of the token at text, or 0 to give up. */
static size_t string_len(const char *text)
{
	size_t len = 1;

	if (text_starts(text, BLOCK_QUOTE)) {
		len = 3 + strcspn(text + 3, "\"\\");
		return text_starts(text + len, BLOCK_QUOTE) && text[len + 3] != '"' ? len + 3 : 0;
	}
	for (; text[len] != '"'; len++) {
		if ((unsigned char)text[len] < ' ')
			return 0;
		if (text[len] == '\\' && (!text[++len] || !strchr("\"\\/bfnrtu", text[len])))
			return 0;
		/* Some servers undo these before they look for the string's end. */
		if (strncasecmp(text + len - 1, "\\u0022", 6) == 0 ||
		    strncasecmp(text + len - 1, "\\u005c", 6) == 0)
			return 0;
	}
	return len + 1;
}

static size_t comment_len(const char *text)
{
	size_t len = 0;

	while (text[len] == '\t' || (text[len] >= ' ' && text[len] <= '~'))
		len++;
	return !text[len] || text[len] == '\n' || text_starts(text + len, "\r\n") ? len : 0;
}

static size_t name_len(struct graphql_lexer *lexer, const char *text)
{
	size_t len = text_name_length(text);
	char name[sizeof("subscription") + 1];

	if (lexer->depth)
		return len;
	snprintf(name, sizeof(name), "%.*s", (int)len, text);
	if (lexer->in_definition)
		return text_list_has("mutation subscription", name) ? 0 : len;
	lexer->in_definition = true;
	lexer->operations += text_is(name, "query");
	return text_list_has("query fragment", name) ? len : 0;
}

static size_t bracket_len(struct graphql_lexer *lexer, char c)
{
	if (strchr("})]", c)) {
		if (!lexer->depth || lexer->closers[--lexer->depth] != c)
			return 0;
		lexer->in_definition = lexer->depth || c != '}';
		return 1;
	}
	if (lexer->depth == GRAPHQL_MAX_DEPTH || (!lexer->in_definition && c != '{'))
		return 0;
	lexer->operations += !lexer->in_definition;
	lexer->in_definition = true;
	lexer->closers[lexer->depth++] = (char)(c == '{' ? '}' : c == '(' ? ')' : ']');
	return 1;
}

static size_t token_len(struct graphql_lexer *lexer, const char *text)
{
	if (strchr(" \t\r\n,", *text))
		return 1;
	if (*text == '#')
		return comment_len(text);
	if (strchr("{([])}", *text))
		return bracket_len(lexer, *text);
	if (text_name_length(text))
		return name_len(lexer, text);
	if (!lexer->depth)
		return lexer->in_definition && *text == '@';
	return *text == '"' ? string_len(text) : strchr("!$.:=@+-0123456789", *text) != NULL;
}

bool graphql_is_query(const char *document)
{
	struct graphql_lexer lexer = { 0 };

	for (size_t len; *document; document += len)
		if (!(len = token_len(&lexer, document)))
			return false;
	return lexer.operations == 1 && !lexer.in_definition;
}
