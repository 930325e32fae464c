/* What failed, on what, and why. The caller owns the struct; only the top level prints it. */
#pragma once

#include "policy/base/compiler.h"

/* The exit status of every command when approvd itself failed or was misused. */
enum { EXIT_ERROR = 125 };

struct error {
	int code; /* the errno behind it, or 0 */
	char text[1024];
};

PRINTF_LIKE(3, 4) void error_fill(struct error *err, int code, const char *format, ...);
PRINTF_LIKE(2, 3) void error_prepend(struct error *err, const char *format, ...);

/* Each of these three is -1, for `return error_set(...)`. */
#define error_set(err, ...) (error_fill(err, 0, __VA_ARGS__), error_failed())
/* Appends ": " and the text of errno. */
#define error_errno(err, ...) (error_fill(err, -1, __VA_ARGS__), error_failed())
/* Puts the context and ": " before the text that is there. */
#define error_wrap(err, ...) (error_prepend(err, __VA_ARGS__), error_failed())

/* For a call whose cause of failure nobody needs. */
#define ERROR_IGNORED (&(struct error){ 0 })

static inline int error_failed(void)
{
	return -1;
}

/* Prints "approvd: TEXT" on stderr, escaped for a terminal. Returns EXIT_ERROR. */
int error_report(const struct error *err);
