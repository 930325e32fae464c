#include "policy/rules/starlark.h"

#include "policy/base/map.h"
#include "policy/base/text.h"

#include <ctype.h>

#define SUPPORTED \
	"a rules file may hold only strings, lists, variables, + and calls of its three functions"

struct source {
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

static int read_sum(struct source *source, struct value *value);

/* Skips spaces and comments, and returns the next byte, or 0 at the end. */
static char peek(struct source *source)
{
	for (; source->at < source->end; source->at++) {
		const char *at = source->at;
		size_t left = (size_t)(source->end - at);

		if (*at == '#') {
			const char *newline = memchr(at, '\n', left);

			source->at = (newline ? newline : source->end) - 1;
		} else if (*at == '\n' && source->depth > 0) {
			source->line++;
		} else if (*at == '\\' && left > 1 && at[1] == '\n') {
			source->at++;
			source->line++;
		} else if (*at != ' ' && *at != '\t') {
			return *at;
		}
	}
	return 0;
}

static bool accept(struct source *source, char wanted)
{
	if (peek(source) != wanted)
		return false;
	source->at++;
	return true;
}

static int unexpected(struct source *source)
{
	size_t len;

	if (!peek(source))
		return error_set(source->err, "the file ends in the middle of a statement");
	if (*source->at == '\n')
		return error_set(source->err, "the line ends in the middle of a statement");
	len = text_cut(source->at, strcspn(source->at, "\n"), 30);
	return error_set(source->err, "cannot read `%.*s`: " SUPPORTED, (int)len, source->at);
}

/* The name at the cursor, which stays where it is; NULL if there is none. */
static const char *peek_name(struct source *source)
{
	size_t len = 0;

	if (isdigit((unsigned char)peek(source)))
		return NULL;
	while (isalnum((unsigned char)source->at[len]) || source->at[len] == '_')
		len++;
	return len ? arena_strndup(source->arena, source->at, len) : NULL;
}

/* Takes a name and the byte after it, or else takes nothing and returns NULL. */
static const char *accept_name_before(struct source *source, char follower)
{
	const char *name = peek_name(source), *start = source->at;
	int line = source->line;

	if (!name)
		return NULL;
	source->at += strlen(name);
	if (accept(source, follower))
		return name;
	source->at = start;
	source->line = line;
	return NULL;
}

static void read_escape(struct source *source, bool raw, char quote)
{
	char next = *++source->at;

	if (raw && next != quote)
		buf_add_char(&source->scratch, '\\');
	if (next == '\n')
		source->line++;
	if (raw && next)
		buf_add_char(&source->scratch, *source->at++);
	else if (next == '\n')
		source->at++;
	else
		source->at += text_unescape(&source->scratch, source->at,
					    (size_t)(source->end - source->at));
}

static int read_string(struct source *source, bool raw, struct value *value)
{
	const char quote = *source->at, *opening = source->at;
	const char stops[] = { quote, '\\', '\n', '\0' };
	size_t width = opening[1] == quote && opening[2] == quote ? 3 : 1;
	struct buf *text = &source->scratch;
	int first_line = source->line;

	buf_set_len(text, 0);
	for (source->at += width; strncmp(source->at, opening, width) != 0;) {
		size_t plain = strcspn(source->at, stops);

		if (!*source->at || (*source->at == '\n' && width == 1)) {
			source->line = first_line;
			return error_set(source->err, "a string is not closed");
		}
		if (*source->at == '\\') {
			read_escape(source, raw, quote);
			continue;
		}
		source->line += *source->at == '\n';
		buf_add(text, source->at, plain ? plain : 1);
		source->at += plain ? plain : 1;
	}
	source->at += width;
	if (strlen(buf_text(text)) != text->len)
		return error_set(source->err, "a string holds a NUL");
	*value = (struct value){ .text = arena_strndup(source->arena, buf_text(text), text->len),
				 .count = text->len };
	return 0;
}

static int enter(struct source *source)
{
	if (++source->depth > STARLARK_MAX_DEPTH)
		return error_set(source->err, "brackets nest more than %d deep",
				 STARLARK_MAX_DEPTH);
	return 0;
}

static int leave(struct source *source, char closer)
{
	if (!accept(source, closer))
		return unexpected(source);
	source->depth--;
	return 0;
}

static int read_list(struct source *source, struct value *list)
{
	*list = (struct value){ 0 };
	while (peek(source) != ']') {
		list->items = arena_grow(source->arena, list->items, list->count, sizeof(*list));
		if (read_sum(source, &list->items[list->count++]) < 0)
			return -1;
		if (!accept(source, ','))
			break;
	}
	return leave(source, ']');
}

static int read_operand(struct source *source, struct value *value)
{
	char next = peek(source);
	const struct value *variable;
	const char *name;

	if (next == 'r' && (source->at[1] == '"' || source->at[1] == '\'')) {
		source->at++;
		return read_string(source, true, value);
	}
	if (next == '"' || next == '\'')
		return read_string(source, false, value);
	if (accept(source, '['))
		return enter(source) < 0 ? -1 : read_list(source, value);
	if (accept(source, '('))
		return enter(source) < 0 || read_sum(source, value) < 0 ? -1 : leave(source, ')');
	name = peek_name(source);
	if (!name)
		return unexpected(source);
	variable = map_get(&source->variables, name);
	if (!variable)
		return error_set(source->err, "`%.40s` is not a variable: " SUPPORTED, name);
	source->at += strlen(name);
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

static int add(struct source *source, struct value *sum, const struct value *term)
{
	size_t size = sum->text ? 1 : sizeof(*sum);
	char *joined;

	if (!sum->text != !term->text)
		return error_set(source->err, "+ cannot join a string and a list");
	if (source->arena->used + (sum->count + term->count) * size > STARLARK_MAX_MEMORY)
		return error_set(source->err, "the values need more than %d MiB",
				 STARLARK_MAX_MEMORY >> 20);
	joined = arena_alloc(source->arena, (sum->count + term->count) * size + 1);
	append(append(joined, sum), term);
	if (sum->text)
		sum->text = joined;
	else
		sum->items = (void *)joined;
	sum->count += term->count;
	return 0;
}

static int read_sum(struct source *source, struct value *value)
{
	struct value term = { 0 };

	if (read_operand(source, value) < 0)
		return -1;
	while (accept(source, '+'))
		if (read_operand(source, &term) < 0 || add(source, value, &term) < 0)
			return -1;
	return 0;
}

static int read_arguments(struct source *source, const struct starlark_function *function,
			  const struct value **arguments)
{
	bool named = false;

	for (int position = 0; peek(source) != ')'; position++) {
		const char *name = accept_name_before(source, '=');
		int slot = name ? text_index(name, function->parameters, STARLARK_MAX_PARAMETERS)
				: position;
		struct value *value = arena_alloc(source->arena, sizeof(*value));

		if (slot < 0)
			return error_set(source->err, "%s has no argument `%.40s`", function->name,
					 name);
		if (read_sum(source, value) < 0)
			return -1;
		if (named && !name)
			return error_set(source->err, "a positional argument follows a named one");
		if (slot >= STARLARK_MAX_PARAMETERS || !function->parameters[slot])
			return error_set(source->err, "%s has too many arguments", function->name);
		if (arguments[slot])
			return error_set(source->err, "%s is given twice",
					 function->parameters[slot]);
		arguments[slot] = value;
		named = name != NULL;
		if (!accept(source, ','))
			break;
	}
	return leave(source, ')');
}

static int read_call(struct source *source, const char *name)
{
	const struct value *arguments[STARLARK_MAX_PARAMETERS] = { 0 };
	const struct starlark_function *function = source->functions;
	int first_line = source->line, last_line;

	while (function->name && !text_is(function->name, name))
		function++;
	if (!function->name || map_get(&source->variables, name))
		return error_set(source->err, "cannot call `%.40s`: " SUPPORTED, name);
	if (enter(source) < 0 || read_arguments(source, function, arguments) < 0)
		return -1;
	last_line = source->line;
	source->line = first_line;
	for (size_t i = 0; i < function->required; i++)
		if (!arguments[i])
			return error_set(source->err, "%s needs %s", name, function->parameters[i]);
	if (function->call(source->arg, arguments, first_line, source->err) < 0)
		return -1;
	source->line = last_line;
	return 0;
}

static int read_statement(struct source *source)
{
	const char *name = accept_name_before(source, '(');
	struct value *value;

	if (name)
		return read_call(source, name);
	name = accept_name_before(source, '=');
	value = arena_alloc(source->arena, sizeof(*value));
	if (read_sum(source, value) < 0)
		return -1;
	if (name)
		map_put(&source->variables, name, value);
	return 0;
}

static int read_line(struct source *source)
{
	const char *start = source->at;

	while (peek(source) && *source->at != '\n') {
		if (*start == ' ' || *start == '\t')
			return error_set(source->err, "a statement is indented");
		if (read_statement(source) < 0)
			return -1;
		if (!accept(source, ';'))
			break;
	}
	if (peek(source) && !accept(source, '\n'))
		return unexpected(source);
	source->line++;
	return 0;
}

/* Copies the text without a BOM and with plain line breaks, checking that it is text. */
static int clean(struct source *source, struct buf *out, const char *text, size_t len)
{
	const char *end = text + len;
	uint32_t point;

	buf_reserve(out, len);
	text += len >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
	for (; text < end; source->line++) {
		const char *newline = memchr(text, '\n', (size_t)(end - text));
		const char *stop = newline ? newline : end;

		while (stop > text && stop[-1] == '\r')
			stop--;
		for (const char *at = text; at < stop; at++) {
			size_t width = (signed char)*at > 0
					       ? 1
					       : text_decode(at, (size_t)(stop - at), &point);

			if (!width || !*at)
				return error_set(source->err, "the file is not UTF-8 text");
			/* A comment would run on over it, and hide the rules that follow. */
			if (*at == '\r')
				return error_set(
					source->err,
					"a line ends in CR alone; save the file with LF or CRLF");
			at += width - 1;
		}
		buf_add(out, text, (size_t)(stop - text));
		buf_add(out, "\n", newline != NULL);
		text = newline ? newline + 1 : end;
	}
	source->at = out->data;
	source->end = out->data + out->len;
	source->line = 1;
	return 0;
}

int starlark_run(const char *text, size_t len, const struct starlark_function *functions, void *arg,
		 struct arena *arena, int *line, struct error *err)
{
	struct source source = {
		.line = 1, .functions = functions, .arg = arg, .arena = arena, .err = err
	};
	struct buf copy = BUF_INIT;
	int rc = clean(&source, &copy, text, len);

	while (rc == 0 && source.at < source.end)
		rc = read_line(&source);
	*line = source.line;
	map_release(&source.variables, NULL);
	buf_release(&source.scratch);
	buf_release(&copy);
	return rc;
}
