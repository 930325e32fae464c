/*
 * Turns the real values that a server repeats back into decoys. Any of a value's bytes may be
 * escaped as in a URL or in JSON. No I/O.
 */
#pragma once

/* A shorter value turns up by chance, and replacing it would spoil downloads. */
enum { ECHO_MIN_BYTES = 6 };

/* Zeroed, it hides nothing. */
struct echo {
	struct strlist reals, decoys; /* in pairs */
};

/* A value keeps the first decoy that it was given. */
void echo_add(struct echo *echo, const char *real, const char *decoy);
void echo_release(struct echo *echo);
/* Whether each value is as long as its decoy, and has nothing that a server need escape. */
bool echo_keeps_length(const struct echo *echo);

/* With ECHO_AT_END no more will come. With ECHO_SAME_LENGTH, "*" makes up for escapes. */
enum { ECHO_AT_END = 1, ECHO_SAME_LENGTH = 2 };
/* Moves in to out, but for an end that may be the start of a value. */
void echo_hide(const struct echo *echo, struct buf *in, unsigned flags, struct buf *out);
/* Replaces a heap string. */
void echo_hide_text(const struct echo *echo, char **text);
