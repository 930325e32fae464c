/*
 * The part of Starlark that rules files use: strings, lists, variables, + and calls at the top
 * level. Anything else is an error, so that no rule is ever skipped.
 */
#pragma once

#include "policy/base/arena.h"

enum { STARLARK_MAX_DEPTH = 32, STARLARK_MAX_PARAMETERS = 5, STARLARK_MAX_MEMORY = 512 << 20 };

/* A string when text is set, else a list. */
struct value {
	const char *text;
	struct value *items;
	size_t count; /* of bytes or items */
};

struct starlark_function {
	const char *name;
	const char *parameters[STARLARK_MAX_PARAMETERS];
	size_t required; /* how many of the first parameters must be given */
	/* Gets one argument for each parameter, NULL for one that was left out. */
	int (*call)(void *arg, const struct value *const *arguments, int line, struct error *err);
};

/*
 * Runs the text; functions ends with a zeroed row. Values live in arena. On failure *line is
 * where it happened.
 */
MUST_CHECK int starlark_run(const char *text, size_t len, const struct starlark_function *functions,
			    void *arg, struct arena *arena, int *line, struct error *err);
/* Appends a string literal that reads back as the text. */
void starlark_quote(struct buf *out, const char *text);
