/* Fitting UTF-8 text, already escaped, to the width of stdout. */
#pragma once

#include "policy/base/compiler.h"

/* $COLUMNS, else the terminal's width. A file or a pipe has INT_MAX. */
int screen_width(void);
/* The width of as much of text as fits in room, and in *len its bytes. */
int screen_measure(const char *text, int room, size_t *len);
/*
 * Prints one line from the column margin on, with its line end. What does not fit goes on at the
 * same margin, so that none of it can pose as the start of a line.
 */
void screen_print(const char *text, int margin);
