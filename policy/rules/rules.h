/*
 * A set of rules in Codex's format, indexed so that a look-up costs the same however many there
 * are. Filled by one thread; after that it is safe to read from any.
 */
#pragma once

#include "policy/base/map.h"
#include "policy/shell/script.h"

enum { RULES_MAX_BYTES = 32 << 20 }; /* of one file */

/* Ordered: the strictest match wins. */
enum decision { DECISION_NONE, DECISION_ALLOW, DECISION_PROMPT, DECISION_FORBIDDEN };

/* The words that may stand at one place of a pattern. */
struct choice {
	const char **texts;
	size_t count;
};

struct rule {
	enum decision decision;
	const char *justification; /* or NULL */
	const char *file;
	int line;
	size_t index; /* its place among the rules */
	/* A prefix rule has a pattern; a network rule has a host and a protocol. */
	struct choice *pattern;
	size_t length;
	const char *host;
	const char *protocol;
	struct rule *next;
};

struct rules;

MUST_CHECK struct rules *rules_new(void);
void rules_free(struct rules *rules);

/* Both add to the set. Errors name the file and line, and leave the set fit only to be freed. */
MUST_CHECK int rules_parse(struct rules *rules, const char *file, const char *text, size_t len,
			   struct error *err);
MUST_CHECK int rules_read(struct rules *rules, const char *path, struct error *err);

const char *rules_decision_name(enum decision decision);
/* A new array of {"decision", "rule": "file:line", "justification", and "pattern" or "host"}. */
MUST_CHECK json_t *rules_describe(const struct rules *rules);
