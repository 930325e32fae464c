/* git's index, read from its file. */
#pragma once

#include "sandbox/inspector/evidence/repository.h"

#include <stdint.h>

enum { INDEX_MAX_BYTES = 32 << 20 };

struct index_entry {
	const char *name; /* below the top of the working tree */
	bool is_submodule;
	bool on_disk; /* a sparse checkout has not left it out */
	uint32_t size, seconds, nanoseconds;
};

/*
 * Visits each entry. Returns 1 if the index may differ from the last commit, 0 if it does not, and
 * -1 if it is missing or damaged, or has more than max_entries.
 */
MUST_CHECK int index_each(const struct repository *repository, size_t max_entries,
			  void (*visit)(const struct index_entry *entry, void *arg), void *arg);
