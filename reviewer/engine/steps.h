/*
 * How a review is decided: the steps, in order, inside one transaction of the store. They run
 * once when the record arrives, and again with whatever came of asking the model. Store thread.
 */
#pragma once

#include "reviewer/engine/kv.h"
#include "reviewer/engine/tenant_policy.h"

enum steps_end {
	STEPS_CONFLICT,  /* the id names another action */
	STEPS_REPEAT,    /* the id already has a verdict, which is copied to stored */
	STEPS_NO_ROOM,   /* it needs the model, and nothing was recorded */
	STEPS_ASK_MODEL, /* with entries; if async, it is on record as pending */
	STEPS_RECORDED,  /* the verdict is final, or pending on a person */
};

enum model_result_kind {
	MODEL_FAILURE,   /* a person may answer instead */
	MODEL_CANCELLED, /* nobody is to answer */
	MODEL_NO_ROOM,   /* in the queue; it never reaches the steps */
	MODEL_SHARED,    /* an identical review's verdict */
	MODEL_ANSWER,
};

/* What came of asking, for the thread as it stood at words_seq. */
struct model_result {
	enum model_result_kind kind;
	struct answer answer; /* of a failure, only the text */
	struct verdict shared;
	int64_t thread_seq, words_seq;
	bool approved; /* the model was told of a person's approval */
};

struct steps {
	/* Given, and left as they are, so that the steps can run again. */
	const struct tenant_policy *policy;
	bool id_is_callers;
	bool async;
	bool no_room; /* to wait for the model */
	bool has_pending_row;
	int64_t deadline_wall_ms;
	struct judgement judgement;
	struct cache_key cache_key;  /* but for its words_seq */
	struct model_result *result; /* or NULL */

	/* Results. */
	struct stored_review stored;
	enum steps_end end;
	json_t *override; /* a person's approval of this action, not yet spent; or NULL */
	json_t *entries;
};

MUST_CHECK int steps_run(struct steps *steps, struct store *store, struct error *err);
void steps_release(struct steps *steps);
/* Makes a verdict of a model's answer. The model advises; this has the last word. */
void steps_weigh(struct verdict *verdict, const struct answer *answer);
