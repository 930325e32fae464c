/* Backslash escapes in the manner of C, which $'...', printf and Starlark strings share. */
#pragma once

#include "policy/base/buf.h"

/*
 * Appends what the escape at text, just after its backslash, stands for, and returns how many of
 * the len bytes it took. One that is not known appends the backslash and takes none.
 */
size_t escape_decode(struct buf *out, const char *text, size_t len);
