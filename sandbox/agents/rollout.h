/* Codex's transcript, in its present form and its older ones: the two functions of an adapter. */
#pragma once

#include "sandbox/agents/journal.h"

enum row_kind rollout_sort_row(const char *line);
void rollout_read_row(struct journal *journal, const json_t *row);
