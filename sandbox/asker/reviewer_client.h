/*
 * The launching side's line to the local reviewer, which judges or relays to the endpoint. There is
 * one reviewer for each user, configuration and credential. The first call that needs it starts it,
 * with this process's environment, and a call that finds it gone starts it again.
 *
 * Every call blocks, and any number of threads may make them at once.
 */
#pragma once

#include "policy/verdict.h"

struct reviewer_client {
	/* Returns a new connection to the reviewer, or -1. */
	int (*connect)(void *arg, struct error *err);
	void *arg;
	int64_t timeout_ms;        /* of one review by the model */
	int64_t person_timeout_ms; /* of a review that is not async */
	int64_t limit_ms;          /* unless it is 0, no reply is waited for longer */
};

/* Makes sure now that the reviewer runs, so that a fault in its set-up shows before the work. */
MUST_CHECK int reviewer_client_start(struct reviewer_client *client, struct error *err);

/*
 * Has a record judged, giving it an "id" first if it has none. Any failure is an incomplete verdict
 * that names the cause. cancel is -1, or a descriptor that ends the wait by becoming readable.
 *
 * Unless async is set, the verdict is final, however long the model or a person takes. With it, a
 * review that needs either comes back as pending: follow it with reviewer_client_wait().
 */
void reviewer_client_review(struct reviewer_client *client, json_t *record, bool async, int cancel,
			    struct verdict *verdict);
/*
 * The verdict with this id, once it is final or after so many seconds, 25 at most. id may be
 * verdict->id. A pending one whose decider is DECIDER_HUMAN waits for a person, and its reason says
 * why.
 */
void reviewer_client_wait(struct reviewer_client *client, const char *id, int seconds, int cancel,
			  struct verdict *verdict);
/* Adds the lines that show a review to a person, masked but not escaped; none once it is final. */
MUST_CHECK int reviewer_client_get_question(struct reviewer_client *client, const char *id,
					    struct strlist *lines, struct error *err);
/* The user's answer to a pending review, or approval of one retry of a denial. */
MUST_CHECK int reviewer_client_answer(struct reviewer_client *client, const char *id, bool approve,
				      struct verdict *verdict, struct error *err);
/*
 * Appends an array of entries to a thread, and returns once they are durable. Those without an
 * "id" get one, so that sending them again is harmless. Long arrays go in several requests.
 */
MUST_CHECK int reviewer_client_add_entries(struct reviewer_client *client, const char *thread,
					   json_t *entries, struct error *err);
/* The endpoint's rules, as endpoint_forward_rules() gives them. known is a version, or "". */
MUST_CHECK json_t *reviewer_client_get_rules(struct reviewer_client *client, const char *known,
					     int cancel, struct error *err);
