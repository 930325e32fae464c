/* What the rules and the routine table make of each part of one command. No I/O. */
#pragma once

#include "policy/rules/rules.h"
#include "policy/rules/workspace.h"

/* Which rule covers a part, from which the judge decides. Ordered: the lowest of a command wins. */
enum coverage {
	COVERAGE_FORBIDDEN,
	COVERAGE_PROMPT,
	COVERAGE_POSSIBLE, /* it might turn out to match a prompt or forbidden rule */
	COVERAGE_NONE,
	COVERAGE_ALLOWED,
	COVERAGE_ROUTINE,
	COVERAGE_WRAPPER, /* it only runs other parts, or sets a harmless variable */
};

struct assessed_part {
	const struct part *part;
	enum coverage coverage;
	/* The deciding rule; with COVERAGE_NONE, an allow rule that fell short, or NULL. */
	const struct rule *rule;
	const char *why;          /* with COVERAGE_NONE */
	bool has_effects;         /* by a redirection, a setting or nohup it does more than read */
	const struct rule *cover; /* an allow rule that reaches the parts within this one */
	bool matches_whole;       /* that rule gives every word */
};

struct assessor {
	const struct rules *rules;
	const struct rules *destructive; /* or NULL */
	struct workspace *workspace;
	bool routine; /* whether routine reads count; a cd within the workspace always does */
	bool deletes_are_free; /* no built-in rule holds a part of which destructive_only_deletes()
				*/
};

struct assessment {
	struct assessed_part *parts; /* by the index of the part; they live in the script's arena */
	enum coverage coverage;      /* of the whole; never COVERAGE_WRAPPER */
	const struct assessed_part *deciding; /* NULL when no one part decides */
	const char *why;                      /* with COVERAGE_NONE */
};

void assessment_make(struct assessment *assessment, struct script *script,
		     const struct assessor *assessor);

/* The first rule of builtin.rules that the part's first words match, however options are spelt. */
const struct rule *destructive_match(const struct rules *rules, const struct part *part,
				     size_t word_count);
/* Whether it is rm, find or git clean, which the built-in rules hold for their deleting alone. */
bool destructive_only_deletes(const struct part *part);
