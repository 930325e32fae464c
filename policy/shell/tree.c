#include "policy/shell/tree.h"

static struct node *read_command(struct parser *parser);

void parser_fail(struct parser *parser, const char *why)
{
	if (!parser->script->error)
		parser->script->error = why;
	parser->at = "\0\0";
}

void parser_doubt(struct parser *parser, const char *why)
{
	if (!parser->script->doubt)
		parser->script->doubt = why;
}

bool parser_enter(struct parser *parser)
{
	if (parser->depth <= 0)
		parser_fail(parser, SCRIPT_TOO_DEEP);
	else if (parser->arena->used > SCRIPT_MAX_MEMORY)
		parser_fail(parser, SCRIPT_TOO_LARGE);
	else
		return parser->depth-- > 0;
	return false;
}

char parser_peek(struct parser *parser)
{
	for (;;) {
		if (*parser->at == ' ' || *parser->at == '\t')
			parser->at++;
		else if (*parser->at == '\\' && parser->at[1] == '\n')
			parser->at += 2;
		else if (*parser->at == '#')
			parser->at += strcspn(parser->at, "\n");
		else
			return *parser->at;
	}
}

void parser_skip_lines(struct parser *parser)
{
	while (parser_peek(parser) == '\n') {
		parser->at++;
		redirection_read_bodies(parser);
	}
}

static bool sees(struct parser *parser, const char *text)
{
	return parser_peek(parser) == *text && strncmp(parser->at, text, strlen(text)) == 0;
}

static bool consume(struct parser *parser, const char *text)
{
	if (!sees(parser, text))
		return false;
	parser->at += strlen(text);
	return true;
}

static bool sees_keyword(struct parser *parser, const char *keyword)
{
	return sees(parser, keyword) && strchr(" \t\n;&|()<>", parser->at[strlen(keyword)]);
}

static bool accept_keyword(struct parser *parser, const char *keyword)
{
	return sees_keyword(parser, keyword) && consume(parser, keyword);
}

static void expect_keyword(struct parser *parser, const char *keyword)
{
	if (!accept_keyword(parser, keyword))
		parser_fail(parser, "a compound command is not complete");
}

static struct node *node_new(struct parser *parser, enum node_kind kind)
{
	struct node *node = arena_alloc(parser->arena, sizeof(*node));

	node->kind = kind;
	return node;
}

static struct node *read_list_until(struct parser *parser, const char *keyword)
{
	struct node *list = parser_read_list(parser);

	expect_keyword(parser, keyword);
	return list;
}

static struct node *read_group(struct parser *parser)
{
	return read_list_until(parser, "}");
}

static struct node *read_if(struct parser *parser)
{
	struct node *node = node_new(parser, NODE_BRANCH), **link = &node->children;

	do {
		*link = read_list_until(parser, "then");
		(*link)->next = parser_read_list(parser);
		link = &(*link)->next->next;
	} while (accept_keyword(parser, "elif"));
	if (accept_keyword(parser, "else"))
		*link = parser_read_list(parser);
	expect_keyword(parser, "fi");
	return node;
}

static struct node *read_while(struct parser *parser)
{
	struct node *node = node_new(parser, NODE_LOOP);

	node->children = read_list_until(parser, "do");
	node->children->next = read_list_until(parser, "done");
	return node;
}

static const char *read_name(struct parser *parser)
{
	const struct shell_token *token = token_read(parser);

	if (token && token->count == 1 && token->pieces->kind == PIECE_TEXT)
		return arena_strndup(parser->arena, token->pieces->text, token->pieces->len);
	parser_fail(parser, "a name is missing");
	return "_";
}

static struct node *read_for(struct parser *parser)
{
	struct node *node = node_new(parser, sees(parser, "((") ? NODE_LOOP : NODE_FOR);

	if (node->kind == NODE_LOOP) {
		node->words = token_read_arithmetic(parser);
	} else {
		node->name = read_name(parser);
		parser_skip_lines(parser);
		if (!accept_keyword(parser, "in"))
			node->words = token_read_document(parser, "$@");
		else
			for (struct shell_token **link = &node->words;
			     (*link = token_read(parser));)
				link = &(*link)->next;
	}
	consume(parser, ";");
	parser_skip_lines(parser);
	if (accept_keyword(parser, "{")) {
		node->children = read_group(parser);
	} else {
		expect_keyword(parser, "do");
		node->children = read_list_until(parser, "done");
	}
	return node;
}

static struct node *read_select(struct parser *parser)
{
	parser_doubt(parser, "it asks for a choice");
	return read_for(parser);
}

/* Reads an arm's patterns onto the end of a list of words, and returns the new end. */
static struct shell_token **read_patterns(struct parser *parser, struct shell_token **link)
{
	consume(parser, "(");
	do {
		if ((*link = token_read(parser)))
			link = &(*link)->next;
	} while (consume(parser, "|"));
	if (!consume(parser, ")"))
		parser_fail(parser, "a case pattern is not closed");
	return link;
}

static struct node *read_case(struct parser *parser)
{
	struct node *node = node_new(parser, NODE_BRANCH), **arm = &node->children;
	struct shell_token **link =
		(node->words = token_read(parser)) ? &node->words->next : &node->words;

	parser_skip_lines(parser);
	expect_keyword(parser, "in");
	for (parser_skip_lines(parser); !sees_keyword(parser, "esac"); parser_skip_lines(parser)) {
		link = read_patterns(parser, link);
		*arm = parser_read_list(parser);
		arm = &(*arm)->next;
		if (!consume(parser, ";;&") && !consume(parser, ";;") && !consume(parser, ";&"))
			break;
	}
	expect_keyword(parser, "esac");
	return node;
}

static struct node *read_test(struct parser *parser)
{
	struct node *node = node_new(parser, NODE_TEST);
	struct shell_token **link = &(node->words = token_of(parser, "[[", 2))->next;

	for (parser_skip_lines(parser); !sees_keyword(parser, "]]"); parser_skip_lines(parser)) {
		if (!*parser->at || *parser->at == ';')
			break;
		/* A plain sh has no [[, and runs or redirects what follows, except an option. */
		if (sees(parser, "&& -") || sees(parser, "|| -"))
			parser->at += 3;
		else if (strchr("|&<>", *parser->at))
			parser_doubt(parser, SCRIPT_AMBIGUOUS);
		if (!(*link = token_read(parser)))
			*link = token_of(parser, parser->at++, 1);
		link = &(*link)->next;
	}
	expect_keyword(parser, "]]");
	*link = token_of(parser, "]]", 2);
	return node;
}

static struct node *read_function_body(struct parser *parser, const char *name)
{
	struct node *node = node_new(parser, NODE_FUNCTION);

	node->name = name;
	if (consume(parser, "(") && !consume(parser, ")"))
		parser_fail(parser, "a bracket is out of place");
	parser_skip_lines(parser);
	node->children = read_command(parser);
	return node;
}

static struct node *read_function(struct parser *parser)
{
	return read_function_body(parser, read_name(parser));
}

static struct node *read_coprocess(struct parser *parser)
{
	struct node *node = node_new(parser, NODE_SUBSHELL);
	const char *start = (parser_peek(parser), parser->at);

	parser->at += text_name_length(start);
	if (!sees_keyword(parser, "{") && !sees(parser, "("))
		parser->at = start;
	parser_doubt(parser, "it starts a coprocess");
	node->children = read_command(parser);
	return node;
}

static const struct compound {
	const char *keyword;
	struct node *(*read)(struct parser *parser);
} compounds[] = {
	{ "{", read_group },          { "if", read_if },   { "while", read_while },
	{ "until", read_while },      { "for", read_for }, { "select", read_select },
	{ "case", read_case },        { "[[", read_test }, { "function", read_function },
	{ "coproc", read_coprocess },
};

static const struct compound *see_compound(struct parser *parser)
{
	for (size_t i = 0; i < COUNT_OF(compounds); i++)
		if (sees_keyword(parser, compounds[i].keyword))
			return &compounds[i];
	return NULL;
}

static struct node *read_brackets(struct parser *parser)
{
	struct node *node = node_new(parser, NODE_BRANCH);

	if (sees(parser, "((") && (node->words = token_read_arithmetic(parser)))
		return node;
	consume(parser, "(");
	node->kind = NODE_SUBSHELL;
	node->children = parser_read_list(parser);
	if (!consume(parser, ")"))
		parser_fail(parser, "a bracket is not closed");
	return node;
}

static struct node *read_simple(struct parser *parser)
{
	struct node *node = node_new(parser, NODE_SIMPLE);
	struct redirection **redirection = &node->redirections;
	struct shell_token **word = &node->words;

	for (;;) {
		if ((*redirection = redirection_read(parser)))
			redirection = &(*redirection)->next;
		else if ((*word = token_read(parser)))
			word = &(*word)->next;
		else
			break;
	}
	if (!node->words && !node->redirections)
		parser_fail(parser, "a command is missing");
	else if (node->words && !node->words->next && node->words->count == 1 && sees(parser, "("))
		return read_function_body(parser,
					  arena_strndup(parser->arena, node->words->pieces->text,
							node->words->pieces->len));
	return node;
}

static struct node *read_command(struct parser *parser)
{
	const struct compound *compound = see_compound(parser);
	struct node *node;

	if (!parser_enter(parser))
		return node_new(parser, NODE_LIST);
	if (compound || sees(parser, "(")) {
		node = compound && consume(parser, compound->keyword) ? compound->read(parser)
								      : read_brackets(parser);
		for (struct redirection **link = &node->redirections;
		     (*link = redirection_read(parser));)
			link = &(*link)->next;
	} else {
		node = read_simple(parser);
	}
	parser->depth++;
	return node;
}

/* Before a simple command `time` is read as a wrapper, so that rules can name it. */
static bool accept_time(struct parser *parser)
{
	const char *start = parser->at;

	if (!accept_keyword(parser, "time"))
		return false;
	accept_keyword(parser, "-p");
	if (see_compound(parser) || sees(parser, "(") || sees_keyword(parser, "!"))
		return true;
	parser->at = start;
	return false;
}

static struct node *read_pipeline(struct parser *parser)
{
	bool negated = false;

	while (accept_time(parser) || (accept_keyword(parser, "!") && (negated = true)))
		continue;
	struct node *first = read_command(parser), *last = first;
	first->negated = negated;
	while (!sees(parser, "||") && (consume(parser, "|&") || consume(parser, "|"))) {
		parser_skip_lines(parser);
		last = last->next = read_command(parser);
	}
	if (first == last)
		return first;
	struct node *pipeline = node_new(parser, NODE_PIPELINE);
	pipeline->children = first;
	pipeline->negated = negated;
	return pipeline;
}

static bool sees_end_of_list(struct parser *parser)
{
	static const char *const enders[] = { "}",  "then", "elif", "else",
					      "fi", "do",   "done", "esac" };

	for (size_t i = 0; i < COUNT_OF(enders); i++)
		if (sees_keyword(parser, enders[i]))
			return true;
	return !*parser->at || *parser->at == ')' || sees(parser, ";;") || sees(parser, ";&");
}

struct node *parser_read_list(struct parser *parser)
{
	struct node *list = node_new(parser, NODE_LIST), **link = &list->children;
	bool needs_more = false;

	for (parser_skip_lines(parser); needs_more || !sees_end_of_list(parser);
	     parser_skip_lines(parser)) {
		struct node *item = *link = read_pipeline(parser);

		link = &item->next;
		if (consume(parser, "&&"))
			item->joint = JOINT_AND;
		else if (consume(parser, "||"))
			item->joint = JOINT_OR;
		else if (consume(parser, "&"))
			item->joint = JOINT_BACKGROUND;
		else if (sees(parser, ";;") || sees(parser, ";&") ||
			 (!consume(parser, ";") && !sees(parser, "\n")))
			break;
		needs_more = item->joint == JOINT_AND || item->joint == JOINT_OR;
	}
	return list;
}

struct node *tree_parse(const char *text, int depth, struct script *script)
{
	struct parser parser = {
		.at = text, .depth = depth, .script = script, .arena = &script->arena
	};
	struct node *list = parser_read_list(&parser);

	if (parser_peek(&parser))
		parser_fail(&parser, "a word or bracket is out of place");
	return list;
}
