/* Reads TOML 1.1 with toml++. For files that the user or the administrator owns, never an agent. */
#pragma once

#include "policy/base/error.h"

#include <jansson.h>

/* The library recurses once for each part of a dotted key. */
enum { TOML_MAX_DOTS_IN_LINE = 2048, TOML_MAX_DEPTH = 64 };

/*
 * Returns a node: the pair [line, value], where a table's or an array's members are nodes too.
 * Dates, and numbers that are not whole, are null. On failure *line says where.
 */
MUST_CHECK json_t *toml_parse(const char *bytes, size_t len, int *line, struct error *err);

static inline int toml_line(const json_t *node)
{
	return (int)json_integer_value(json_array_get(node, 0));
}

static inline json_t *toml_value(const json_t *node)
{
	return json_array_get(node, 1);
}
