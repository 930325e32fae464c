/* The answer to a record. A plain value; zeroed, it is an incomplete denial that nobody made. */
#pragma once

#include "policy/decision.h"
#include "policy/field.h"

enum status { STATUS_INCOMPLETE, STATUS_PENDING, STATUS_DECIDED };
enum decider {
	DECIDER_NONE,
	DECIDER_RULE,
	DECIDER_ROUTINE,
	DECIDER_CACHE,
	DECIDER_MODEL,
	DECIDER_HUMAN,
	DECIDER_WINDOW,
};
enum risk { RISK_UNSET, RISK_LOW, RISK_MEDIUM, RISK_HIGH, RISK_CRITICAL };
enum authorization {
	AUTHORIZATION_UNSET,
	AUTHORIZATION_UNKNOWN,
	AUTHORIZATION_LOW,
	AUTHORIZATION_MEDIUM,
	AUTHORIZATION_HIGH,
};

/* The names that JSON and the store use, by value. NULL for an unset level, and for REVIEW. */
extern const char *const verdict_outcome_names[3];
extern const char *const verdict_status_names[3];
extern const char *const verdict_decider_names[7];
extern const char *const verdict_risk_names[5];
extern const char *const verdict_authorization_names[5];

struct usage {
	int64_t input_tokens; /* cached ones included */
	int64_t cached_tokens;
	int64_t output_tokens;
};

/* Fill the texts with text_copy(). One that does not apply is "". */
struct verdict {
	char id[FIELD_NAME_MAX_BYTES + 1];
	enum decision outcome; /* never DECISION_REVIEW: see status */
	enum status status;
	enum decider decider;
	enum risk risk;
	enum authorization authorization;
	char reason[1024];
	bool interrupt;
	int attempts;
	char policy[sizeof("sha256:") - 1 + HASH_HEX_SIZE];
	struct usage usage;
	char rule[512]; /* file:line */
	char model[128];
	char approver[FIELD_NAME_MAX_BYTES + 1];
};

enum { VERDICT_ID_SIZE = 25 };

/*
 * A new review id. It starts with 8 random digits, so that a short prefix finds it; the time
 * follows, so that the store's index of the rest grows at its end.
 */
void verdict_make_id(char id[VERDICT_ID_SIZE]);

/* The only test for going ahead: a decided allow. */
bool verdict_allows(const struct verdict *verdict);
void verdict_decide(struct verdict *verdict, enum decision outcome, enum decider decider,
		    const char *reason);
/* Makes it an incomplete denial with no findings, whose reason gives this cause. */
PRINTF_LIKE(2, 3) void verdict_fail(struct verdict *verdict, const char *format, ...);
/* Appends what an agent is told of a refusal: the reason, what to do next, and the id. */
void verdict_advise(const struct verdict *verdict, struct buf *out);

MUST_CHECK json_t *verdict_to_json(const struct verdict *verdict);
/* Unknown keys are ignored, so an audit row reads as a verdict too. */
MUST_CHECK int verdict_from_json(struct verdict *verdict, const json_t *json, struct error *err);
