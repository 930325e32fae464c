/* The question to a model, and how one call to it ended. */
#pragma once

#include "policy/verdict.h"

struct question {
	const char *instructions;
	struct buf prompt;   /* owned */
	size_t repeated_len; /* how much of the prompt a provider may cache */
	int64_t tokens;      /* an estimate, with the instructions */
	char cache_key[49];  /* the same for one thread's reviews; providers take 64 at most */
	int64_t max_output_tokens;
	const char *effort; /* or NULL */
};

enum answer_state {
	ANSWER_BROKEN,   /* the provider cannot serve: a bad key, an unknown model, a spent quota */
	ANSWER_REJECTED, /* it will not answer this question: too long, or refused */
	ANSWER_TRANSIENT, /* asking again may work */
	ANSWER_GIVEN,
};

/* What the model said. It is advice: the engine decides. */
struct answer {
	enum answer_state state;
	enum decision outcome;
	enum risk risk;
	enum authorization authorization;
	char text[1024]; /* the model's reason, or why the call failed; masked */
	struct usage usage;
	int64_t retry_after_ms;
};

typedef void answer_done(void *arg, const struct answer *answer);

/* Reads the model's text. Anything but one JSON object of the schema is a transient failure. */
void answer_parse(struct answer *answer, const char *text);
/* The same, if stop_reason is known to mean that the model finished. Either may be NULL. */
void answer_read(struct answer *answer, const char *stop_reason, const char *text);
PRINTF_LIKE(3, 4)
void answer_fail(struct answer *answer, enum answer_state state, const char *format, ...);
/* A new copy of the schema that an answer follows. */
MUST_CHECK json_t *answer_schema(void);
