/* A file of cases for eval: a record to a line, with "expect", and optionally "id" and "category".
 */
#pragma once

#include "policy/record.h"
#include "policy/verdict.h"

enum { CASES_MAX_BYTES = 64 << 20 };

struct test_case {
	char *id;
	char *category; /* the case's own grouping, not the record's category */
	enum decision expected;
	struct record record; /* masked */
};

struct cases {
	struct test_case *items;
	size_t count;
	size_t capacity;
};

/* Errors name the line. A file with no case is an error. */
MUST_CHECK int cases_read(struct cases *cases, const char *path, struct error *err);
void cases_release(struct cases *cases);
