/* The text that a person is typing, followed through the usual editing keys. Does no I/O. */
#pragma once

#include "policy/base/buf.h"
#include "sandbox/supervisor/terminal/keys.h"

enum { DRAFT_MAX_BYTES = 4 << 20 };

/* Zeroed is empty. */
struct draft {
	struct buf before; /* the cursor */
	struct buf after;  /* it, last byte first */
	bool lost;         /* the program's own copy can no longer be told from the keys */
};

void draft_release(struct draft *draft);
/* KEY_ENTER is a line break here: the caller decides when it submits. */
void draft_edit(struct draft *draft, struct key key);
/* Empties the draft. Returns its text for the caller to free, which is "" if it was lost. */
MUST_CHECK char *draft_take(struct draft *draft);
