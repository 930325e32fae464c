/* What a run has been refused, kept for the agent and for the summary. The caller locks. */
#pragma once

#include "policy/action.h"
#include "policy/verdict.h"

enum { REFUSALS_MAX_KEPT = 1000, REFUSALS_MAX_UNTOLD_BYTES = 8192 };

/* Zeroed is empty. */
struct refusals {
	struct refusal **kept; /* the different ones, in the order of their first time */
	size_t count;
	size_t capacity;
	struct map by_text;
	size_t total;
	bool any_recorded;
	bool any_to_approve; /* no override lifts a rule */
	struct buf untold;
	size_t untold_beyond; /* how many found no room there */
};

void refusals_release(struct refusals *refusals);
/* what is a short phrase for the action. The verdict's reason and id may be "". */
void refusals_add(struct refusals *refusals, const char *what, const struct verdict *verdict);
/* Keeps advice for the agent, until refusals_take_untold() moves it to out. */
void refusals_add_untold(struct refusals *refusals, const char *what,
			 const struct verdict *verdict);
bool refusals_take_untold(struct refusals *refusals, struct buf *out);
/* Prints the count, and the latest ones up to a limit, on stderr. */
void refusals_print(const struct refusals *refusals, size_t limit);

/* The line that the user sees for each verdict. Safe from any thread. */

struct terminal;

/* The action in a few words, masked, for the caller to free. */
MUST_CHECK char *report_phrase(const struct action *action);
/* terminal may be NULL. */
void report_verdict(struct terminal *terminal, const char *phrase, const struct verdict *verdict);
