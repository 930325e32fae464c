/*
 * Tells whether a place in a text is inside quotes, for every shell that may come to read it. This
 * is no shell parser: whatever it cannot follow counts as unquoted. Linear over one text.
 */
#pragma once

#include "policy/base/compiler.h"

/* Zero it, and set start and at to the start of the text. */
struct quote_state {
	const char *start, *at;
	int outer, inner; /* the open quote, and the open quote of the other kind within it */
	int evaluations;  /* how many words of this command, such as eval, have it read again */
	bool in_comment, inner_lost, lost;
};

/* The open quotes at place, less the evaluations. Places must not go backwards. */
int quote_state_depth(struct quote_state *state, const char *place);
/* Whether a word, such as eval, ssh or -c, may have a shell read the arguments after it. */
bool quote_state_evaluates(const char *word, size_t len);
