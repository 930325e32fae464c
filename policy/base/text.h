/* Text that came from a user or an agent. Safe from any thread. */
#pragma once

#include "policy/base/buf.h"

#include <stdio.h>

/* Equality where either side may be NULL; NULL equals nothing. */
bool text_is(const char *text, const char *other);
bool text_starts(const char *text, const char *prefix);
bool text_ends(const char *text, const char *suffix);
/* Whether word is one of the entries between spaces in list. Either may be NULL. */
bool text_list_has(const char *list, const char *word);
/* The same for patterns. In each, a * stands for any text: at one place, or at both ends. */
bool text_list_matches(const char *patterns, const char *text);
/* The index of text among count names, some of which may be NULL, or -1. */
int text_index(const char *text, const char *const *names, size_t count);
/* The length of the identifier, such as a variable's name, that text starts with; or 0. */
size_t text_name_length(const char *text);
/* A whole decimal number from min to max, and nothing else. */
MUST_CHECK int text_to_int(const char *text, int64_t min, int64_t max, int64_t *value,
			   struct error *err);

/* The length of the well-formed UTF-8 character at bytes, stored in *point; 0 if there is none. */
size_t text_decode(const char *bytes, size_t len, uint32_t *point);
/* Whether the bytes are well-formed UTF-8 with no NUL. */
bool text_is_utf8(const char *bytes, size_t len);
/* The longest length up to max at which the bytes can be cut without splitting a character. */
size_t text_cut(const char *bytes, size_t len, size_t max);
/* Copies what fits of text into a field of size bytes, without splitting a character. */
void text_copy(char *field, size_t size, const char *text);
/* Appends the bytes as UTF-8, with NUL and each ill-formed byte spelled \xNN. */
void text_repair(struct buf *out, const char *bytes, size_t len);
/* Appends text as one inert line for a terminal or log: controls and bidi marks are spelled out. */
void text_escape(struct buf *out, const char *text);
/* Prints one line, escaped in that way. */
PRINTF_LIKE(2, 3) void text_print(FILE *stream, const char *format, ...);
/* Appends a word so that a POSIX shell reads it back unchanged, quoted only if it needs to be. */
void text_quote_shell(struct buf *out, const char *word);
/* A NULL-terminated argv, which may itself be NULL, as one such command for the caller to free. */
MUST_CHECK char *text_shell_line(char *const *argv);
/*
 * Appends what the C-style escape at text, just after its backslash, stands for, and returns how
 * many of the len bytes it took. One that is not known appends the backslash and takes none.
 */
size_t text_unescape(struct buf *out, const char *text, size_t len);
