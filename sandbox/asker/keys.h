/*
 * Reads a terminal's bytes as keys. A program can make a terminal answer its queries on the same
 * channel, so whatever is not a key that a person presses is dropped. Does no I/O.
 */
#pragma once

enum key_kind {
	KEY_NONE,
	KEY_TEXT,
	KEY_ENTER,
	KEY_NEWLINE, /* a line break that does not submit */
	KEY_BACKSPACE,
	KEY_DELETE,
	KEY_LEFT,
	KEY_RIGHT,
	KEY_HOME,
	KEY_END,
	KEY_KILL_BEFORE,
	KEY_KILL_AFTER,
	KEY_KILL_WORD,
	KEY_CANCEL,
	KEY_RECALL, /* brings in text, or moves, in a way that only the program knows */
};

struct keystroke {
	enum key_kind kind;
	char byte; /* of KEY_TEXT */
};

/* Zeroed is the start. */
struct keys {
	enum { KEYS_PLAIN, KEYS_ESCAPE, KEYS_SEQUENCE, KEYS_STRING } state;
	char parameters[32];
	size_t len;
	bool pasting;
};

/* The key that this byte completes, if any. */
struct keystroke keys_decode(struct keys *keys, char byte);
/* Call it after each read: an escape that nothing follows was the Escape key. */
void keys_settle(struct keys *keys);

enum { TYPED_TEXT_MAX_BYTES = 4 << 20 };

/* What a person is typing, followed through the usual editing keys. Zeroed is empty. */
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
