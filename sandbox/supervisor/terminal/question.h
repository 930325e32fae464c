/*
 * Puts a review that waits for a person on the terminal. The review stays a row in the reviewer, so
 * an answer from elsewhere, or its expiry, takes the question away again. The reviewer words it,
 * from the very record that an answer settles.
 */
#pragma once

#include "policy/verdict.h"

/* The line for a review that cannot be put on the terminal; it takes the id. */
#define QUESTION_ELSEWHERE "waiting for a person: approvd approve %s"

struct reviewer_client;
struct terminal;

struct terminal_question {
	struct terminal *terminal;
	struct reviewer_client *client;
	bool is_of_host;
	const struct strlist *rule_heads; /* as remember_find_rules() gives them */
	const char *rules_folder; /* where "always" and "never" go; NULL not to offer them */
	int cancel;               /* ends the wait by becoming readable */
};

/* Blocks until the pending verdict is final. */
void question_settle(const struct terminal_question *question, struct verdict *verdict);
