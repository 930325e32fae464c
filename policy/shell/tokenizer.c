#include "policy/shell/tree.h"

enum { ARITHMETIC_MAX_BYTES = 4096 };

enum context { BARE, DOUBLE_QUOTES, DOCUMENT, BRACES, QUOTED_BRACES, PATTERN };

static const struct {
	const char *special; /* bytes that end a run of plain text */
	const char *enders;
	const char *escapable; /* NULL for every byte */
	bool quoted;
} contexts[] = {
	[BARE] = { " \t\n;&|()<>\\'\"$`{,}", " \t\n;&|()<>", NULL, false },
	[DOUBLE_QUOTES] = { "\"\\$`", "\"", "$`\"\\", true },
	[DOCUMENT] = { "\\$`", "", "$`\\", true },
	[BRACES] = { "}\\'\"$`<>", "}", NULL, false },
	[QUOTED_BRACES] = { "}\\\"$`", "}", "$`\"\\}", true },
	[PATTERN] = { "()\\'\"$`", ")", NULL, false },
};

static void read_pieces(struct parser *parser, struct shell_token *token, enum context context);

static struct piece *add(struct parser *parser, struct shell_token *token, struct piece piece)
{
	token->pieces = arena_grow(parser->arena, token->pieces, token->count, sizeof(piece));
	token->pieces[token->count] = piece;
	return &token->pieces[token->count++];
}

static void add_text(struct parser *parser, struct shell_token *token, const char *text, size_t len,
		     bool quoted)
{
	add(parser, token, (struct piece){ .quoted = quoted, .text = text, .len = len });
}

static struct shell_token *token_new(struct parser *parser)
{
	return arena_alloc(parser->arena, sizeof(struct shell_token));
}

static void close_with(struct parser *parser, char closer, const char *why)
{
	if (*parser->at == closer)
		parser->at++;
	else
		parser_fail(parser, why);
}

static void read_single_quotes(struct parser *parser, struct shell_token *token)
{
	size_t len = strcspn(++parser->at, "'");

	add_text(parser, token, parser->at, len, true);
	parser->at += len;
	close_with(parser, '\'', "a single quote is not closed");
}

static void read_double_quotes(struct parser *parser, struct shell_token *token)
{
	if (*++parser->at == '"')
		add_text(parser, token, "", 0, true);
	read_pieces(parser, token, DOUBLE_QUOTES);
	close_with(parser, '"', "a double quote is not closed");
}

static void read_c_quotes(struct parser *parser, struct shell_token *token)
{
	const char *at = parser->at + 2, *end = at;
	struct buf text = BUF_INIT;

	while (*end && *end != '\'')
		end += *end == '\\' && end[1] ? 2 : 1;
	/* A plain sh has no $'...', and ends the quotes at an escaped one. */
	if (memchr(at, '\'', (size_t)(end - at)))
		parser_doubt(parser, SCRIPT_AMBIGUOUS);
	while (at < end) {
		if (*at++ != '\\') {
			buf_add_char(&text, at[-1]);
		} else if (*at == 'c' && at + 1 < end) {
			buf_add_char(&text, (char)(at[1] & 0x1f));
			at += 2;
		} else if (*at == 'e' || *at == 'E' || *at == '?') {
			buf_add_char(&text, *at++ == '?' ? '?' : '\033');
		} else {
			at += text_unescape(&text, at, (size_t)(end - at));
		}
	}
	/* bash ends the string at a NUL. */
	size_t len = strlen(buf_text(&text));
	add_text(parser, token, arena_strndup(parser->arena, buf_text(&text), len), len, true);
	buf_release(&text);
	parser->at = end;
	close_with(parser, '\'', "a single quote is not closed");
}

static void read_backslash(struct parser *parser, struct shell_token *token, enum context context)
{
	const char *next = parser->at + 1, *escapable = contexts[context].escapable;
	bool escapes = *next && (*next == '\n' || !escapable || strchr(escapable, *next));

	if (*next != '\n')
		add_text(parser, token, escapes ? next : parser->at, 1, true);
	/* The shell joins the lines before it looks for a ~ or a sequence in braces. */
	else if (context == BARE && !strchr(" \t\n", next[1]))
		parser_doubt(parser, "a line is continued within a word");
	parser->at += escapes ? 2 : 1;
}

/* The cursor is after the opening bracket. */
static struct node *read_substitution(struct parser *parser)
{
	struct parser inner = *parser;

	inner.pending = NULL;
	inner.in_substitution = true;
	struct node *body = parser_read_list(&inner);
	parser->at = inner.at;
	if (inner.pending)
		parser_fail(parser, "a heredoc has no body within its substitution");
	close_with(parser, ')', "a substitution is not closed");
	return body;
}

static struct node *read_backticks(struct parser *parser, enum context context)
{
	const char *escapable = context == DOUBLE_QUOTES ? "$`\\\"" : "$`\\";
	struct buf code = BUF_INIT;

	for (parser->at++; *parser->at && *parser->at != '`'; parser->at++) {
		if (*parser->at == '\\' && parser->at[1] && strchr(escapable, parser->at[1]))
			parser->at++;
		buf_add_char(&code, *parser->at);
	}
	close_with(parser, '`', "a backtick is not closed");
	return tree_parse(arena_take(parser->arena, buf_take(&code)), parser->depth,
			  parser->script);
}

struct shell_token *token_read_arithmetic(struct parser *parser)
{
	const char *start = parser->at + 2, *end = start;
	struct shell_token *token = token_new(parser);
	struct piece piece = { .kind = PIECE_OPAQUE, .text = parser->at };

	for (int open = 1; (open += (*end == '(') - (*end == ')')) > 0; end++) {
		if (!*end || end - start >= ARITHMETIC_MAX_BYTES) {
			parser_fail(parser, "an arithmetic expression is too long or not closed");
			return NULL;
		}
	}
	if (end[1] != ')')
		return NULL;
	parser->at = end + 2;
	piece.len = (size_t)(parser->at - piece.text);
	piece.inner = token_read_document(
		parser, arena_strndup(parser->arena, start, (size_t)(end - start)));
	add(parser, token, piece);
	return token;
}

static size_t parameter_length(const char *text, bool braced)
{
	if (braced && isdigit((unsigned char)*text))
		return strspn(text, "0123456789");
	return *text && strchr("@*#?$!-0123456789", *text) ? 1 : text_name_length(text);
}

static void read_name(struct parser *parser, struct piece *piece, size_t len)
{
	piece->kind = PIECE_VARIABLE;
	piece->name = arena_strndup(parser->arena, parser->at, len);
	piece->each = *parser->at == '@';
	parser->at += len;
}

/* The cursor is after "${". */
static void read_braced(struct parser *parser, struct piece *piece)
{
	read_name(parser, piece, parameter_length(parser->at, true));
	if (parser->at[0] == '[' && parser->at[1] && parser->at[2] == ']' &&
	    strchr(piece->quoted ? "@0123456789" : "@*0123456789", parser->at[1])) {
		piece->each = !isdigit((unsigned char)parser->at[1]);
		piece->index = piece->each ? 0 : (size_t)(parser->at[1] - '0');
		parser->at += 3;
		/* zsh counts from one. */
		if (!piece->each)
			parser_doubt(parser, SCRIPT_AMBIGUOUS);
	}
	if (*parser->at != '}') {
		/* In a pattern single quotes count, even within double ones. */
		bool quoted = piece->quoted && !strchr("#%/^,", *parser->at);

		if (strncmp(parser->at, ":-", 2) == 0 && !piece->each)
			parser->at += 2;
		else
			piece->kind = PIECE_OPAQUE;
		piece->inner = token_new(parser);
		read_pieces(parser, piece->inner, quoted ? QUOTED_BRACES : BRACES);
	}
	close_with(parser, '}', "a ${ is not closed");
}

/* Returns false if the dollar sign is only a character. */
static bool read_dollar(struct parser *parser, struct piece *piece)
{
	size_t len = parameter_length(++parser->at, false);

	if (strncmp(parser->at, "((", 2) == 0)
		piece->inner = token_read_arithmetic(parser);
	/* $[ is bash's old arithmetic; the other three are zsh's flags. */
	if (piece->inner || (*parser->at && strchr("[=~^+", *parser->at))) {
		piece->kind = PIECE_OPAQUE;
	} else if (*parser->at == '(') {
		parser->at++;
		piece->kind = PIECE_COMMAND;
		piece->body = read_substitution(parser);
	} else if (*parser->at == '{') {
		parser->at++;
		read_braced(parser, piece);
	} else if (len) {
		read_name(parser, piece, len);
		/* To zsh these are a subscript and a modifier. */
		if (*parser->at == '[' ||
		    (*parser->at == ':' && isalpha((unsigned char)parser->at[1])))
			parser_doubt(parser, SCRIPT_AMBIGUOUS);
	} else {
		return false;
	}
	return true;
}

static struct shell_token *read_array(struct parser *parser)
{
	struct shell_token *first = NULL, **link = &first;

	for (parser_skip_lines(parser); (*link = token_read(parser)); link = &(*link)->next)
		parser_skip_lines(parser);
	close_with(parser, ')', "an array is not closed");
	return first;
}

static bool starts_array(const char *at, const struct shell_token *token)
{
	return token->assigns && token->count == 1 && at[-1] == '=';
}

static void read_expansion(struct parser *parser, struct shell_token *token, enum context context)
{
	struct piece piece = { .quoted = contexts[context].quoted, .text = parser->at };

	if (*parser->at == '`') {
		piece.kind = PIECE_COMMAND;
		piece.body = read_backticks(parser, context);
	} else if (*parser->at == '(' && starts_array(parser->at, token)) {
		parser->at++;
		piece.kind = PIECE_ARRAY;
		piece.inner = read_array(parser);
	} else if (*parser->at == '(') {
		parser->at++;
		piece.kind = PIECE_OPAQUE;
		read_pieces(parser, piece.inner = token_new(parser), PATTERN);
		close_with(parser, ')', "a pattern is not closed");
	} else if (*parser->at != '$') {
		parser->at += 2;
		piece.kind = PIECE_PROCESS;
		piece.body = read_substitution(parser);
	} else if (read_dollar(parser, &piece) && strncmp(parser->at, "\\\n", 2) == 0 &&
		   isalnum((unsigned char)parser->at[2])) {
		piece.kind = PIECE_OPAQUE; /* the name goes on after the line break */
	} else if (piece.kind == PIECE_TEXT && strncmp(parser->at, "\\\n", 2) == 0) {
		parser_fail(parser, "a line is continued after a dollar sign");
	}
	piece.len = parser->script->error ? 1 : (size_t)(parser->at - piece.text);
	add(parser, token, piece);
}

static bool starts_expansion(const struct parser *parser, const struct shell_token *token,
			     enum context context)
{
	const char *at = parser->at;

	if (*at == '(')
		return context == PATTERN ||
		       (context == BARE && (starts_array(at, token) || strchr("?*+@!", at[-1])));
	if (*at == '<' || *at == '>')
		return !contexts[context].quoted && at[1] == '(';
	return *at == '$' || *at == '`';
}

/* Reads what starts at a special byte. Returns false if that ends the word. */
static bool read_special(struct parser *parser, struct shell_token *token, enum context context)
{
	const char *at = parser->at;
	bool quoted = contexts[context].quoted;

	if (*at == '$' && !quoted && at[1] == '\'')
		read_c_quotes(parser, token);
	else if (*at == '$' && !quoted && at[1] == '"')
		parser->at++;
	else if (starts_expansion(parser, token, context))
		read_expansion(parser, token, context);
	else if (strchr(contexts[context].enders, *at))
		return false;
	else if (*at == '\\')
		read_backslash(parser, token, context);
	else if (*at == '\'')
		read_single_quotes(parser, token);
	else if (*at == '"')
		read_double_quotes(parser, token);
	else
		add(parser, token,
		    (struct piece){ .kind = context == BARE ? PIECE_BRACE : PIECE_TEXT,
				    .text = parser->at++,
				    .len = 1 });
	return true;
}

static void read_pieces(struct parser *parser, struct shell_token *token, enum context context)
{
	if (!parser_enter(parser))
		return;
	do {
		size_t len = strcspn(parser->at, contexts[context].special);

		if (len)
			add_text(parser, token, parser->at, len, contexts[context].quoted);
		parser->at += len;
	} while (read_special(parser, token, context));
	parser->depth++;
}

struct shell_token *token_read(struct parser *parser)
{
	char next = parser_peek(parser);
	const char *after = parser->at + text_name_length(parser->at);

	if (strchr("\n;&|()", next) || ((next == '<' || next == '>') && parser->at[1] != '('))
		return NULL;
	/* To zsh, =name is the path of a program. */
	if (next == '=' && isalpha((unsigned char)parser->at[1]))
		parser_doubt(parser, SCRIPT_AMBIGUOUS);
	struct shell_token *token = token_new(parser);
	if (after > parser->at && *after == '[') {
		after += strcspn(after, "] \t\n;&|");
		after += *after == ']';
	}
	token->assigns = after > parser->at && after[*after == '+'] == '=';
	read_pieces(parser, token, BARE);
	return token;
}

struct shell_token *token_of(struct parser *parser, const char *text, size_t len)
{
	struct shell_token *token = token_new(parser);

	add_text(parser, token, text, len, true);
	return token;
}

struct shell_token *token_read_document(struct parser *parser, const char *text)
{
	struct parser inner = {
		.at = text, .depth = parser->depth, .arena = parser->arena, .script = parser->script
	};
	struct shell_token *token = token_new(parser);

	read_pieces(&inner, token, DOCUMENT);
	return token;
}
