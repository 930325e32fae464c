#include "policy/rules/starlark.h"

#define SUPPORTED \
	"a rules file may hold only strings, lists, variables, + and calls of its three functions"

struct starlark {
	const char *at, *end;
	int line;
	int depth; /* of brackets, within which a line break is a space */
	const struct starlark_function *functions;
	void *arg;
	struct map variables;
	struct buf scratch;
	struct arena *arena;
	struct error *err;
};

static int read_sum(struct starlark *parser, struct value *value);

/* Skips spaces and comments, and returns the next byte, or 0 at the end. */
static char peek(struct starlark *parser)
{
	for (; parser->at < parser->end; parser->at++) {
		const char *at = parser->at;
		size_t left = (size_t)(parser->end - at);

		if (*at == '#') {
			const char *newline = memchr(at, '\n', left);

			parser->at = (newline ? newline : parser->end) - 1;
		} else if (*at == '\n' && parser->depth > 0) {
			parser->line++;
		} else if (*at == '\\' && left > 1 && at[1] == '\n') {
			parser->at++;
			parser->line++;
		} else if (*at != ' ' && *at != '\t') {
			return *at;
		}
	}
	return 0;
}

static bool consume(struct starlark *parser, char wanted)
{
	if (peek(parser) != wanted)
		return false;
	parser->at++;
	return true;
}

static int unexpected(struct starlark *parser)
{
	if (!peek(parser))
		return error_set(parser->err, "the file ends in the middle of a statement");
	if (*parser->at == '\n')
		return error_set(parser->err, "the line ends in the middle of a statement");
	size_t len = text_cut(parser->at, strcspn(parser->at, "\n"), 30);
	return error_set(parser->err, "cannot read `%.*s`: " SUPPORTED, (int)len, parser->at);
}

/* The name at the cursor, which stays where it is; NULL if there is none. */
static const char *peek_name(struct starlark *parser)
{
	size_t len = peek(parser) ? text_name_length(parser->at) : 0;

	return len ? arena_strndup(parser->arena, parser->at, len) : NULL;
}

/* Takes a name and the byte after it, or else takes nothing and returns NULL. */
static const char *accept_name_before(struct starlark *parser, char follower)
{
	const char *name = peek_name(parser), *start = parser->at;
	int line = parser->line;

	if (!name)
		return NULL;
	parser->at += strlen(name);
	if (consume(parser, follower))
		return name;
	parser->at = start;
	parser->line = line;
	return NULL;
}

static void read_escape(struct starlark *parser, bool raw, char quote)
{
	char next = *++parser->at;

	if (raw && next != quote)
		buf_add_char(&parser->scratch, '\\');
	if (next == '\n')
		parser->line++;
	if (raw && next)
		buf_add_char(&parser->scratch, *parser->at++);
	else if (next == '\n')
		parser->at++;
	else
		parser->at += text_unescape(&parser->scratch, parser->at,
					    (size_t)(parser->end - parser->at));
}

static int read_string(struct starlark *parser, bool raw, struct value *value)
{
	const char quote = *parser->at, *opening = parser->at;
	const char stops[] = { quote, '\\', '\n', '\0' };
	size_t width = opening[1] == quote && opening[2] == quote ? 3 : 1;
	struct buf *text = &parser->scratch;
	int first_line = parser->line;

	buf_set_len(text, 0);
	for (parser->at += width; strncmp(parser->at, opening, width) != 0;) {
		size_t plain = strcspn(parser->at, stops);

		if (!*parser->at || (*parser->at == '\n' && width == 1)) {
			parser->line = first_line;
			return error_set(parser->err, "a string is not closed");
		}
		if (*parser->at == '\\') {
			read_escape(parser, raw, quote);
			continue;
		}
		parser->line += *parser->at == '\n';
		buf_add(text, parser->at, plain ? plain : 1);
		parser->at += plain ? plain : 1;
	}
	parser->at += width;
	if (strlen(buf_text(text)) != text->len)
		return error_set(parser->err, "a string holds a NUL");
	*value = (struct value){ .text = arena_strndup(parser->arena, buf_text(text), text->len),
				 .count = text->len };
	return 0;
}

static int enter(struct starlark *parser)
{
	if (++parser->depth > STARLARK_MAX_DEPTH)
		return error_set(parser->err, "brackets nest more than %d deep",
				 STARLARK_MAX_DEPTH);
	return 0;
}

static int leave(struct starlark *parser, char closer)
{
	if (!consume(parser, closer))
		return unexpected(parser);
	parser->depth--;
	return 0;
}

static int read_list(struct starlark *parser, struct value *list)
{
	*list = (struct value){ 0 };
	while (peek(parser) != ']') {
		list->items = arena_grow(parser->arena, list->items, list->count, sizeof(*list));
		if (read_sum(parser, &list->items[list->count++]) < 0)
			return -1;
		if (!consume(parser, ','))
			break;
	}
	return leave(parser, ']');
}

static int read_operand(struct starlark *parser, struct value *value)
{
	char next = peek(parser);

	if (next == 'r' && (parser->at[1] == '"' || parser->at[1] == '\'')) {
		parser->at++;
		return read_string(parser, true, value);
	}
	if (next == '"' || next == '\'')
		return read_string(parser, false, value);
	if (consume(parser, '['))
		return enter(parser) < 0 ? -1 : read_list(parser, value);
	if (consume(parser, '('))
		return enter(parser) < 0 || read_sum(parser, value) < 0 ? -1 : leave(parser, ')');
	const char *name = peek_name(parser);
	if (!name)
		return unexpected(parser);
	const struct value *variable = map_get(&parser->variables, name);
	if (!variable)
		return error_set(parser->err, "`%.40s` is not a variable: " SUPPORTED, name);
	parser->at += strlen(name);
	*value = *variable;
	return 0;
}

/* Copies a value's bytes or items, and returns where they end. */
static char *append(char *to, const struct value *value)
{
	if (value->text)
		return mempcpy(to, value->text, value->count);
	return value->items ? mempcpy(to, value->items, value->count * sizeof(*value)) : to;
}

static int add(struct starlark *parser, struct value *sum, const struct value *term)
{
	size_t size = sum->text ? 1 : sizeof(*sum);

	if (!sum->text != !term->text)
		return error_set(parser->err, "+ cannot join a string and a list");
	if (parser->arena->used + (sum->count + term->count) * size > STARLARK_MAX_MEMORY)
		return error_set(parser->err, "the values need more than %d MiB",
				 STARLARK_MAX_MEMORY >> 20);
	char *joined = arena_alloc(parser->arena, (sum->count + term->count) * size + 1);
	append(append(joined, sum), term);
	if (sum->text)
		sum->text = joined;
	else
		sum->items = (void *)joined;
	sum->count += term->count;
	return 0;
}

static int read_sum(struct starlark *parser, struct value *value)
{
	struct value term = { 0 };

	if (read_operand(parser, value) < 0)
		return -1;
	while (consume(parser, '+'))
		if (read_operand(parser, &term) < 0 || add(parser, value, &term) < 0)
			return -1;
	return 0;
}

static int read_arguments(struct starlark *parser, const struct starlark_function *function,
			  const struct value **arguments)
{
	bool named = false;

	for (int position = 0; peek(parser) != ')'; position++) {
		const char *name = accept_name_before(parser, '=');
		int slot = name ? text_index(name, function->parameters, STARLARK_MAX_PARAMETERS)
				: position;
		struct value *value = arena_alloc(parser->arena, sizeof(*value));

		if (slot < 0)
			return error_set(parser->err, "%s has no argument `%.40s`", function->name,
					 name);
		if (read_sum(parser, value) < 0)
			return -1;
		if (named && !name)
			return error_set(parser->err, "a positional argument follows a named one");
		if (slot >= STARLARK_MAX_PARAMETERS || !function->parameters[slot])
			return error_set(parser->err, "%s has too many arguments", function->name);
		if (arguments[slot])
			return error_set(parser->err, "%s is given twice",
					 function->parameters[slot]);
		arguments[slot] = value;
		named = name != NULL;
		if (!consume(parser, ','))
			break;
	}
	return leave(parser, ')');
}

static int read_call(struct starlark *parser, const char *name)
{
	const struct value *arguments[STARLARK_MAX_PARAMETERS] = { 0 };
	const struct starlark_function *function = parser->functions;
	int first_line = parser->line, last_line;

	while (function->name && !text_is(function->name, name))
		function++;
	if (!function->name || map_get(&parser->variables, name))
		return error_set(parser->err, "cannot call `%.40s`: " SUPPORTED, name);
	if (enter(parser) < 0 || read_arguments(parser, function, arguments) < 0)
		return -1;
	last_line = parser->line;
	parser->line = first_line;
	for (size_t i = 0; i < function->required; i++)
		if (!arguments[i])
			return error_set(parser->err, "%s needs %s", name, function->parameters[i]);
	if (function->call(parser->arg, arguments, first_line, parser->err) < 0)
		return -1;
	parser->line = last_line;
	return 0;
}

static int read_statement(struct starlark *parser)
{
	const char *name = accept_name_before(parser, '(');

	if (name)
		return read_call(parser, name);
	name = accept_name_before(parser, '=');
	struct value *value = arena_alloc(parser->arena, sizeof(*value));
	if (read_sum(parser, value) < 0)
		return -1;
	if (name)
		map_put(&parser->variables, name, value);
	return 0;
}

static int read_line(struct starlark *parser)
{
	const char *start = parser->at;

	while (peek(parser) && *parser->at != '\n') {
		if (*start == ' ' || *start == '\t')
			return error_set(parser->err, "a statement is indented");
		if (read_statement(parser) < 0)
			return -1;
		if (!consume(parser, ';'))
			break;
	}
	if (peek(parser) && !consume(parser, '\n'))
		return unexpected(parser);
	parser->line++;
	return 0;
}

/* Copies the text without a BOM and with plain line breaks, checking that it is text. */
static int clean(struct starlark *parser, char *copy, const char *text, size_t len)
{
	const char *end = text + len;
	uint32_t point;

	parser->at = copy;
	text += len >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
	for (size_t width; text < end; text += width) {
		width = (signed char)*text > 0 ? 1
					       : text_decode(text, (size_t)(end - text), &point);
		if (!width || !*text)
			return error_set(parser->err, "the file is not UTF-8 text");
		/* A comment would run on over it, and hide the rules that follow. */
		if (*text == '\r' && text + 1 < end && text[1] != '\r' && text[1] != '\n')
			return error_set(parser->err,
					 "a line ends in CR alone; save the file with LF or CRLF");
		for (size_t i = 0; i < width && *text != '\r'; i++)
			*copy++ = text[i];
		parser->line += *text == '\n';
	}
	parser->end = copy;
	parser->line = 1;
	return 0;
}

int starlark_run(const char *text, size_t len, const struct starlark_function *functions, void *arg,
		 struct arena *arena, int *line, struct error *err)
{
	struct starlark parser = {
		.line = 1, .functions = functions, .arg = arg, .arena = arena, .err = err
	};
	char *copy = mem_alloc(len + 1);
	int rc = clean(&parser, copy, text, len);

	while (rc == 0 && parser.at < parser.end)
		rc = read_line(&parser);
	*line = parser.line;
	map_release(&parser.variables, NULL);
	buf_release(&parser.scratch);
	free(copy);
	return rc;
}

void starlark_quote(struct buf *out, const char *text)
{
	buf_add_char(out, '"');
	for (; *text; text++) {
		if ((unsigned char)*text < ' ' || *text == 0x7f)
			buf_printf(out, "\\x%02x", *text);
		else
			buf_printf(out, "%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
	}
	buf_add_char(out, '"');
}
