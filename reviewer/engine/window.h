/*
 * The rejection windows of one turn: 3 denials in a row, or 10 among the last 50 reviews, end it.
 * They live in the store and move in the verdict's own transaction. Store thread.
 */
#pragma once

#include "reviewer/engine/stored_review.h"

enum { WINDOW_IN_A_ROW = 3, WINDOW_DENIALS = 10, WINDOW_REVIEWS = 50 };

/* Returns 1 when the review's turn has been interrupted, or 0. */
MUST_CHECK int window_has_tripped(struct store *store, const struct stored_review *stored,
				  struct error *err);
/* Counts the verdict if it is of a kind that counts, and sets interrupt if that ends the turn. */
MUST_CHECK int window_enter(struct store *store, struct stored_review *stored, struct error *err);
