/* The text that a person is typing, followed through the usual editing keys. Does no I/O. */
#pragma once

#include "sandbox/supervisor/terminal/keys.h"

enum { TYPED_TEXT_MAX_BYTES = 4 << 20 };

/* Zeroed is empty. */
struct typed_text {
	struct buf before; /* the cursor */
	struct buf after;  /* it, last byte first */
	bool lost;         /* the program's own copy can no longer be told from the keys */
};

void typed_text_release(struct typed_text *typing);
/* KEY_ENTER is a line break here: the caller decides when it submits. */
void typed_text_edit(struct typed_text *typing, struct keystroke key);
/* Empties the text. Returns its text for the caller to free, which is "" if it was lost. */
MUST_CHECK char *typed_text_take(struct typed_text *typing);
