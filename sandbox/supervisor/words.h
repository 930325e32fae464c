/*
 * What the supervisor itself saw come from the user: the command's arguments, its piped input and
 * the keys typed on the terminal. Nothing inside the sandbox can add to it. Safe from any thread.
 */
#pragma once

#include "policy/base/compiler.h"

/* Of each source. Older typing is forgotten, and longer input cannot be vouched for. */
enum { WORDS_MAX_BYTES = 4 << 20 };

struct words;

MUST_CHECK struct words *words_new(void);
void words_free(struct words *words);

void words_add_argument(struct words *words, const char *argument);
/* More of stdin. Add it before the command can read it. */
void words_add_input(struct words *words, const char *bytes, size_t len);
/* More bytes from the terminal, with their editing keys and escape sequences. */
void words_add_keys(struct words *words, const char *bytes, size_t len);

/*
 * Whether the whole of a reported prompt came from the user, white space aside: as one argument, as
 * the input, as an argument with the input before or after it, or as what was typed or pasted up
 * to an Enter. A part of what the user said does not count. A match is used up.
 */
MUST_CHECK bool words_claim(struct words *words, const char *prompt);
