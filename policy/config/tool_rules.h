/* [tools]: patterns of tool names, each with a decision. No I/O; safe from any thread. */
#pragma once

#include "policy/decision.h"

enum { TOOL_RULES_MAX = 1000, TOOL_RULES_PATTERN_MAX_BYTES = 256 };

/* Borrows from the rules in which it was found. */
struct tool_rule {
	const char *pattern;
	enum decision decision;
	const char *place; /* file:line, or the flag */
};

/* Checks for a struct schema_key: of one pattern, and of the whole table. */
int tool_rules_check_pattern(const char *pattern, const json_t *decision, struct error *err);
int tool_rules_check_count(const char *name, const json_t *table, struct error *err);
/* Appends the rules in settings, which may be NULL, to an array. origins is as in layers.h. */
void tool_rules_add(json_t *rules, const json_t *settings, const json_t *origins);
/* The strictest rule for a tool, if there is one. Only an MCP or web tool can have an allow. */
bool tool_rules_find(const json_t *rules, const char *name, struct tool_rule *rule);
