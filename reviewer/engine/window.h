/*
 * The rejection windows of one turn: 3 denials in a row, or 10 among the last 50 reviews, end it.
 * They live in the store and move in the verdict's own transaction. Clerk thread.
 */
#pragma once

#include "reviewer/engine/docket.h"

enum { WINDOW_IN_A_ROW = 3, WINDOW_DENIALS = 10, WINDOW_REVIEWS = 50 };

/* Returns 1 when the docket's turn has been interrupted, or 0. */
MUST_CHECK int window_is_shut(struct store *store, const struct docket *docket, struct error *err);
/* Enters the docket's verdict if it is one that counts, and sets interrupt if that ends the turn.
 */
MUST_CHECK int window_enter(struct store *store, struct docket *docket, struct error *err);
