#include "policy/shell/tree.h"

static const struct symbol {
	const char *text;
	enum redirection_kind kind;
	int fd;
} symbols[] = {
	{ "<<<", REDIRECTION_STRING, 0 }, { "<<-", REDIRECTION_HEREDOC, 0 },
	{ "<<", REDIRECTION_HEREDOC, 0 }, { "<&", REDIRECTION_COPY, 0 },
	{ "<>", REDIRECTION_WRITE, 0 },   { "<", REDIRECTION_READ, 0 },
	{ "&>>", REDIRECTION_WRITE, 1 },  { "&>", REDIRECTION_WRITE, 1 },
	{ ">>", REDIRECTION_WRITE, 1 },   { ">|", REDIRECTION_WRITE, 1 },
	{ ">&", REDIRECTION_COPY, 1 },    { ">", REDIRECTION_WRITE, 1 },
};

static const struct symbol *find_symbol(const char *text)
{
	if ((*text != '<' && *text != '>' && *text != '&') || text[1] == '(')
		return NULL;
	for (size_t i = 0; i < COUNT_OF(symbols); i++)
		if (strncmp(text, symbols[i].text, strlen(symbols[i].text)) == 0)
			return &symbols[i];
	return NULL;
}

/* The length of the number or {name} that may come before an operator. */
static size_t descriptor_length(const char *text)
{
	size_t len = *text == '{' ? text_name_length(text + 1) : 0;

	if (len)
		return text[len + 1] == '}' ? len + 2 : 0;
	while (len < 9 && text[len] >= '0' && text[len] <= '9')
		len++;
	return len;
}

/* The cursor is after the target of the redirection that began at start. */
static bool is_ambiguous(struct parser *parser, const char *start, const struct symbol *symbol)
{
	size_t len = (size_t)(parser->at - start);

	/* Only bash takes a descriptor of two digits; to the others it is an argument. */
	if (*start != '{' && descriptor_length(start) > 1)
		return true;
	/* Shells differ over where a heredoc with such a delimiter ends. */
	if (symbol->kind == REDIRECTION_HEREDOC)
		return !parser->script->error &&
		       (memchr(start, '$', len) || memchr(start, '\t', len) ||
			memchr(start, '\n', len));
	/* A plain sh reads `a &>file b` as two commands. */
	return symbol->text[0] == '&' && !strchr("\n;&|)<>", parser_peek(parser)) &&
	       !find_symbol(parser->at + descriptor_length(parser->at));
}

struct redirection *redirection_read(struct parser *parser)
{
	const char *start = (parser_peek(parser), parser->at);
	size_t skipped = descriptor_length(start);
	const struct symbol *found = find_symbol(start + skipped);

	if (!found || (skipped && found->text[0] == '&'))
		return NULL;
	struct redirection *redirection = arena_alloc(parser->arena, sizeof(*redirection));
	redirection->kind = found->kind;
	redirection->fd = !skipped ? found->fd : *start == '{' ? -1 : (int)strtol(start, NULL, 10);
	redirection->strips_tabs = strcmp(found->text, "<<-") == 0;
	parser->at += skipped + strlen(found->text);
	redirection->target = token_read(parser);
	if (!redirection->target) {
		parser_fail(parser, "a redirection has no target");
		return NULL;
	}
	if (is_ambiguous(parser, start, found))
		parser_doubt(parser, SCRIPT_AMBIGUOUS);
	if (found->kind == REDIRECTION_HEREDOC) {
		*(parser->pending ? &parser->last_pending->next_pending : &parser->pending) =
			redirection;
		parser->last_pending = redirection;
	}
	return redirection;
}

/* Returns whether any of the delimiter is quoted, which makes the body plain text. */
static bool read_delimiter(struct parser *parser, const struct shell_token *token,
			   struct buf *delimiter)
{
	bool quoted = false;

	for (size_t i = 0; i < token->count; i++) {
		if (token->pieces[i].kind != PIECE_TEXT && token->pieces[i].kind != PIECE_BRACE)
			parser_fail(parser, "a heredoc's delimiter holds an expansion");
		buf_add(delimiter, token->pieces[i].text, token->pieces[i].len);
		quoted |= token->pieces[i].quoted;
	}
	return quoted;
}

/* Appends one line without its break; where the body is expanded, a backslash continues it. */
static void read_line(struct parser *parser, bool quoted, struct buf *body)
{
	for (;;) {
		size_t len = strcspn(parser->at, "\n"), backslashes = 0;
		bool broken = parser->at[len] == '\n', continues;

		while (backslashes < len && parser->at[len - 1 - backslashes] == '\\')
			backslashes++;
		continues = !quoted && broken && backslashes % 2 == 1;
		buf_add(body, parser->at, len - continues);
		parser->at += len + broken;
		if (!continues)
			return;
		/* Shells differ over whether the joined line can be the delimiter. */
		parser_doubt(parser, SCRIPT_AMBIGUOUS);
	}
}

static bool ends_body(const struct redirection *heredoc, const char *line, const char *delimiter)
{
	size_t tabs = heredoc->strips_tabs ? strspn(line, "\t") : 0;

	return strcmp(line + tabs,
		      delimiter + (heredoc->strips_tabs ? strspn(delimiter, "\t") : 0)) == 0;
}

static void read_body(struct parser *parser, struct redirection *heredoc)
{
	struct buf delimiter = BUF_INIT, body = BUF_INIT;
	bool quoted = read_delimiter(parser, heredoc->target, &delimiter);

	while (*parser->at) {
		size_t start = body.len;

		if (heredoc->strips_tabs)
			parser->at += strspn(parser->at, "\t");
		/* Within $(...) bash also takes a delimiter that the closing bracket follows. */
		if (parser->in_substitution &&
		    strncmp(parser->at, buf_text(&delimiter), delimiter.len) == 0 &&
		    parser->at[delimiter.len + strcspn(parser->at + delimiter.len, ")\n")] == ')') {
			parser->at += delimiter.len;
			parser_doubt(parser, SCRIPT_AMBIGUOUS);
			break;
		}
		read_line(parser, quoted, &body);
		if (ends_body(heredoc, buf_text(&body) + start, buf_text(&delimiter))) {
			buf_set_len(&body, start);
			break;
		}
		buf_add_char(&body, '\n');
	}
	const char *text = arena_strndup(parser->arena, buf_text(&body), body.len);
	heredoc->target =
		quoted ? token_of(parser, text, body.len) : token_read_document(parser, text);
	buf_release(&body);
	buf_release(&delimiter);
}

void redirection_read_bodies(struct parser *parser)
{
	for (; parser->pending; parser->pending = parser->pending->next_pending)
		read_body(parser, parser->pending);
}
