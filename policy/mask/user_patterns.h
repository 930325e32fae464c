/* The regular expressions of [masking] patterns, on PCRE2. Once made, safe from any thread. */
#pragma once

enum { USER_PATTERNS_MAX_COUNT = 64, USER_PATTERN_MAX_BYTES = 1024 };

struct user_patterns;

/* The error says which pattern is wrong, and where. It does not quote one: it may be a secret. */
MUST_CHECK struct user_patterns *user_patterns_new(const struct strlist *texts, struct error *err);
void user_patterns_free(struct user_patterns *patterns);
/*
 * Sets the flag of each byte that a pattern matches within one line, or that its first group does.
 * A pattern gets steps in proportion to the line, and where they run out all of the line is set.
 */
void user_patterns_mark(const struct user_patterns *patterns, const char *text, size_t len,
			bool *marks);
