/* A rule that audit suggest weighs, and how those that pass are printed. */
#pragma once

#include "policy/base/doc.h"

struct candidate {
	bool allows;
	bool disqualified;
	size_t reviews; /* that support it */
	size_t saved, changed;
	json_t *changes;
	const json_t *last_row; /* so that a list with two matching parts counts once */
	char line[];
};

void candidate_free(void *candidate);
/* Prints those that are worth a rule, most saved first, and returns how many. Sorts the array. */
size_t candidate_print_all(struct candidate **candidates, size_t count, bool json);
