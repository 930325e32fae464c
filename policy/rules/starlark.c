#include "policy/rules/starlark.h"

#include "policy/base/map.h"
#include "policy/base/text.h"
#include "policy/shell/escape.h"

#include <ctype.h>

#define SUPPORTED \
	"a rules file may hold only strings, lists, variables, + and calls of its three functions"

struct reader {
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

static int read_sum(struct reader *reader, struct value *value);

/* Skips spaces and comments, and returns the next byte, or 0 at the end. */
static char peek(struct reader *reader)
{
	for (; reader->at < reader->end; reader->at++) {
		const char *at = reader->at;
		size_t left = (size_t)(reader->end - at);

		if (*at == '#') {
			const char *newline = memchr(at, '\n', left);

			reader->at = (newline ? newline : reader->end) - 1;
		} else if (*at == '\n' && reader->depth > 0) {
			reader->line++;
		} else if (*at == '\\' && left > 1 && at[1] == '\n') {
			reader->at++;
			reader->line++;
		} else if (*at != ' ' && *at != '\t') {
			return *at;
		}
	}
	return 0;
}

static bool accept(struct reader *reader, char wanted)
{
	if (peek(reader) != wanted)
		return false;
	reader->at++;
	return true;
}

static int unexpected(struct reader *reader)
{
	size_t len;

	if (!peek(reader))
		return error_set(reader->err, "the file ends in the middle of a statement");
	if (*reader->at == '\n')
		return error_set(reader->err, "the line ends in the middle of a statement");
	len = text_cut(reader->at, strcspn(reader->at, "\n"), 30);
	return error_set(reader->err, "cannot read `%.*s`: " SUPPORTED, (int)len, reader->at);
}

/* The name at the cursor, which stays where it is; NULL if there is none. */
static const char *peek_name(struct reader *reader)
{
	size_t len = 0;

	if (isdigit((unsigned char)peek(reader)))
		return NULL;
	while (isalnum((unsigned char)reader->at[len]) || reader->at[len] == '_')
		len++;
	return len ? arena_strndup(reader->arena, reader->at, len) : NULL;
}

/* Takes a name and the byte after it, or else takes nothing and returns NULL. */
static const char *accept_name_before(struct reader *reader, char follower)
{
	const char *name = peek_name(reader), *start = reader->at;
	int line = reader->line;

	if (!name)
		return NULL;
	reader->at += strlen(name);
	if (accept(reader, follower))
		return name;
	reader->at = start;
	reader->line = line;
	return NULL;
}

static void read_escape(struct reader *reader, bool raw, char quote)
{
	char next = *++reader->at;

	if (raw && next != quote)
		buf_add_char(&reader->scratch, '\\');
	if (next == '\n')
		reader->line++;
	if (raw && next)
		buf_add_char(&reader->scratch, *reader->at++);
	else if (next == '\n')
		reader->at++;
	else
		reader->at += escape_decode(&reader->scratch, reader->at,
					    (size_t)(reader->end - reader->at));
}

static int read_string(struct reader *reader, bool raw, struct value *value)
{
	const char quote = *reader->at, *opening = reader->at;
	const char stops[] = { quote, '\\', '\n', '\0' };
	size_t width = opening[1] == quote && opening[2] == quote ? 3 : 1;
	struct buf *text = &reader->scratch;
	int first_line = reader->line;

	buf_set_len(text, 0);
	for (reader->at += width; strncmp(reader->at, opening, width) != 0;) {
		size_t plain = strcspn(reader->at, stops);

		if (!*reader->at || (*reader->at == '\n' && width == 1)) {
			reader->line = first_line;
			return error_set(reader->err, "a string is not closed");
		}
		if (*reader->at == '\\') {
			read_escape(reader, raw, quote);
			continue;
		}
		reader->line += *reader->at == '\n';
		buf_add(text, reader->at, plain ? plain : 1);
		reader->at += plain ? plain : 1;
	}
	reader->at += width;
	if (strlen(buf_text(text)) != text->len)
		return error_set(reader->err, "a string holds a NUL");
	*value = (struct value){ .text = arena_strndup(reader->arena, buf_text(text), text->len),
				 .count = text->len };
	return 0;
}

static int enter(struct reader *reader)
{
	if (++reader->depth > STARLARK_MAX_DEPTH)
		return error_set(reader->err, "brackets nest more than %d deep",
				 STARLARK_MAX_DEPTH);
	return 0;
}

static int leave(struct reader *reader, char closer)
{
	if (!accept(reader, closer))
		return unexpected(reader);
	reader->depth--;
	return 0;
}

static int read_list(struct reader *reader, struct value *list)
{
	*list = (struct value){ 0 };
	while (peek(reader) != ']') {
		list->items = arena_grow(reader->arena, list->items, list->count, sizeof(*list));
		if (read_sum(reader, &list->items[list->count++]) < 0)
			return -1;
		if (!accept(reader, ','))
			break;
	}
	return leave(reader, ']');
}

static int read_operand(struct reader *reader, struct value *value)
{
	char next = peek(reader);
	const struct value *variable;
	const char *name;

	if (next == 'r' && (reader->at[1] == '"' || reader->at[1] == '\'')) {
		reader->at++;
		return read_string(reader, true, value);
	}
	if (next == '"' || next == '\'')
		return read_string(reader, false, value);
	if (accept(reader, '['))
		return enter(reader) < 0 ? -1 : read_list(reader, value);
	if (accept(reader, '('))
		return enter(reader) < 0 || read_sum(reader, value) < 0 ? -1 : leave(reader, ')');
	name = peek_name(reader);
	if (!name)
		return unexpected(reader);
	variable = map_get(&reader->variables, name);
	if (!variable)
		return error_set(reader->err, "`%.40s` is not a variable: " SUPPORTED, name);
	reader->at += strlen(name);
	*value = *variable;
	return 0;
}

static int add(struct reader *reader, struct value *sum, const struct value *term)
{
	size_t size = sum->text ? 1 : sizeof(*sum);
	char *joined;

	if (!sum->text != !term->text)
		return error_set(reader->err, "+ cannot join a string and a list");
	if (reader->arena->used + (sum->count + term->count) * size > STARLARK_MAX_MEMORY)
		return error_set(reader->err, "the values need more than %d MiB",
				 STARLARK_MAX_MEMORY >> 20);
	joined = arena_alloc(reader->arena, (sum->count + term->count) * size + 1);
	if (sum->count)
		memcpy(joined, sum->text ? sum->text : (void *)sum->items, sum->count * size);
	if (term->count)
		memcpy(joined + sum->count * size, term->text ? term->text : (void *)term->items,
		       term->count * size);
	if (sum->text)
		sum->text = joined;
	else
		sum->items = (void *)joined;
	sum->count += term->count;
	return 0;
}

static int read_sum(struct reader *reader, struct value *value)
{
	struct value term;

	if (read_operand(reader, value) < 0)
		return -1;
	while (accept(reader, '+'))
		if (read_operand(reader, &term) < 0 || add(reader, value, &term) < 0)
			return -1;
	return 0;
}

static int read_arguments(struct reader *reader, const struct starlark_function *function,
			  const struct value **arguments)
{
	bool named = false;

	for (int position = 0; peek(reader) != ')'; position++) {
		const char *name = accept_name_before(reader, '=');
		int slot = name ? text_index(name, function->parameters, STARLARK_MAX_PARAMETERS)
				: position;
		struct value *value = arena_alloc(reader->arena, sizeof(*value));

		if (slot < 0)
			return error_set(reader->err, "%s has no argument `%.40s`", function->name,
					 name);
		if (read_sum(reader, value) < 0)
			return -1;
		if (named && !name)
			return error_set(reader->err, "a positional argument follows a named one");
		if (slot >= STARLARK_MAX_PARAMETERS || !function->parameters[slot])
			return error_set(reader->err, "%s has too many arguments", function->name);
		if (arguments[slot])
			return error_set(reader->err, "%s is given twice",
					 function->parameters[slot]);
		arguments[slot] = value;
		named = name != NULL;
		if (!accept(reader, ','))
			break;
	}
	return leave(reader, ')');
}

static int read_call(struct reader *reader, const char *name)
{
	const struct value *arguments[STARLARK_MAX_PARAMETERS] = { 0 };
	const struct starlark_function *function = reader->functions;
	int first_line = reader->line, last_line;

	while (function->name && !text_is(function->name, name))
		function++;
	if (!function->name || map_get(&reader->variables, name))
		return error_set(reader->err, "cannot call `%.40s`: " SUPPORTED, name);
	if (enter(reader) < 0 || read_arguments(reader, function, arguments) < 0)
		return -1;
	last_line = reader->line;
	reader->line = first_line;
	for (size_t i = 0; i < function->required; i++)
		if (!arguments[i])
			return error_set(reader->err, "%s needs %s", name, function->parameters[i]);
	if (function->call(reader->arg, arguments, first_line, reader->err) < 0)
		return -1;
	reader->line = last_line;
	return 0;
}

static int read_statement(struct reader *reader)
{
	const char *name = accept_name_before(reader, '(');
	struct value *value;

	if (name)
		return read_call(reader, name);
	name = accept_name_before(reader, '=');
	value = arena_alloc(reader->arena, sizeof(*value));
	if (read_sum(reader, value) < 0)
		return -1;
	if (name)
		map_put(&reader->variables, name, value);
	return 0;
}

static int read_line(struct reader *reader)
{
	const char *start = reader->at;

	while (peek(reader) && *reader->at != '\n') {
		if (*start == ' ' || *start == '\t')
			return error_set(reader->err, "a statement is indented");
		if (read_statement(reader) < 0)
			return -1;
		if (!accept(reader, ';'))
			break;
	}
	if (peek(reader) && !accept(reader, '\n'))
		return unexpected(reader);
	reader->line++;
	return 0;
}

/* Copies the text without a BOM and with plain line breaks, checking that it is text. */
static int clean(struct reader *reader, struct buf *out, const char *text, size_t len)
{
	char *to = buf_reserve(out, len);
	size_t at = len >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
	uint32_t point;

	while (at < len) {
		size_t width = (unsigned char)text[at] < 0x80
				       ? 1
				       : text_decode(text + at, len - at, &point);

		if (!width || !text[at])
			return error_set(reader->err, "the file is not UTF-8 text");
		if (text[at] == '\r' && at + 1 < len && text[at + 1] == '\n')
			at++;
		reader->line += text[at] == '\n';
		while (width--)
			*to++ = text[at++];
	}
	buf_set_len(out, (size_t)(to - out->data));
	reader->at = out->data;
	reader->end = to;
	reader->line = 1;
	return 0;
}

int starlark_run(const char *text, size_t len, const struct starlark_function *functions, void *arg,
		 struct arena *arena, int *line, struct error *err)
{
	struct reader reader = {
		.line = 1, .functions = functions, .arg = arg, .arena = arena, .err = err
	};
	struct buf source = BUF_INIT;
	int rc = clean(&reader, &source, text, len);

	while (rc == 0 && reader.at < reader.end)
		rc = read_line(&reader);
	*line = reader.line;
	map_release(&reader.variables, NULL);
	buf_release(&reader.scratch);
	buf_release(&source);
	return rc;
}
