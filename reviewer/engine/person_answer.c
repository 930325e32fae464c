#include "reviewer/engine/engine.h"
#include "reviewer/engine/kv.h"

const char *const person_answer_expect_names[] = { NULL, "pending", "denied" };

struct answer_job {
	struct person_answer answer;
	struct engine *engine;
	struct engine_request *request;
	struct store_job job;
};

static int conclude(struct person_answer *answer, enum engine_result result, const char *detail)
{
	answer->result = result;
	error_fill(&answer->refusal, 0, "%s", detail ? detail : "");
	return 0;
}

/* Ends every open approval of the review's action. Returns how many there were. */
static int withdraw_approvals(struct store *store, const struct stored_review *stored,
			      struct error *err)
{
	for (int count = 0;; count++) {
		json_t *override;

		if (store_find_override(store, &stored->key, stored->action_key, clock_wall_ms(),
					&override, err) < 0)
			return -1;
		if (!override)
			return count;
		int spent = store_spend_override(store, stored->key.tenant,
						 jsonx_get_text(override, "review_id"), err);
		json_decref(override);
		if (spent < 0)
			return -1;
	}
}

/* The latest answer is the one that counts, so an earlier approval does not outlive it. */
static int settle(struct person_answer *answer, struct store *store, struct error *err)
{
	struct stored_review *stored = &answer->stored;
	struct verdict *verdict = &stored->verdict;

	text_copy(verdict->approver, sizeof(verdict->approver), answer->request->subject);
	verdict_decide(verdict, answer->approve ? DECISION_ALLOW : DECISION_DENY, DECIDER_HUMAN,
		       answer->approve ? "A person allowed it." : "A person refused it.");
	if (withdraw_approvals(store, stored, err) < 0 ||
	    (!answer->approve && cache_keep_refusal(store, stored, err) < 0) ||
	    window_enter(store, stored, err) < 0 ||
	    stored_review_save(stored, store, NULL, err) < 0)
		return -1;
	answer->recorded = true;
	return conclude(answer, ENGINE_OK, NULL);
}

static int allow_retry(struct person_answer *answer, struct store *store, struct error *err)
{
	const struct stored_review *stored = &answer->stored;

	if (stored->verdict.decider == DECIDER_RULE)
		return conclude(answer, ENGINE_CONFLICT,
				"a rule forbids that action, and no approval lifts a rule");
	int added = store_add_override(store, &stored->key, stored->action_key, stored->verdict.id,
				       answer->request->subject,
				       clock_wall_ms() + answer->retry_ttl_ms, err);
	if (added < 0)
		return -1;
	if (added == 0)
		return conclude(answer, ENGINE_CONFLICT, "that denial was already approved once");
	return conclude(answer, ENGINE_OK, NULL);
}

static int forbid_retry(struct person_answer *answer, struct store *store, struct error *err)
{
	int withdrawn = withdraw_approvals(store, &answer->stored, err);

	if (withdrawn == 0)
		return conclude(answer, ENGINE_CONFLICT, "that action was already refused");
	return withdrawn < 0 ? -1 : conclude(answer, ENGINE_OK, NULL);
}

static int refuse_late_answer(struct person_answer *answer)
{
	const struct verdict *verdict = &answer->stored.verdict;
	const char *how = verdict_allows(verdict) ? "allowed" : "denied", *hint = "";
	struct error *refusal = &answer->refusal;

	if (!verdict_allows(verdict) && verdict->decider != DECIDER_RULE)
		hint = "; an answer about a retry needs --retry, or expect: denied";
	if (verdict->status == STATUS_INCOMPLETE)
		error_fill(refusal, 0, "that review already ended (%.800s)%s", verdict->reason,
			   hint);
	else if (verdict->decider == DECIDER_HUMAN)
		error_fill(refusal, 0, "that action was already %s by %s%s", how, verdict->approver,
			   hint);
	else
		error_fill(refusal, 0, "that action was already %s by the %s%s", how,
			   verdict_decider_names[verdict->decider], hint);
	answer->result = ENGINE_CONFLICT;
	return 0;
}

static int answer_finished(struct person_answer *answer, struct store *store, struct error *err)
{
	int late = answer->expected == EXPECT_PENDING;

	if (answer->expected == EXPECT_UNSTATED &&
	    (late = stored_review_was_put_to_person(&answer->stored, store, err)) < 0)
		return -1;
	if (late || verdict_allows(&answer->stored.verdict))
		return refuse_late_answer(answer);
	return (answer->approve ? allow_retry : forbid_retry)(answer, store, err);
}

int person_answer_apply(struct person_answer *answer, struct store *store, struct error *err)
{
	const struct engine_request *request = answer->request;
	struct stored_review *stored = &answer->stored;

	answer->recorded = false;
	if (stored_review_find(stored, store, request->tenant, answer->id, err) < 0)
		return -1;
	if (!engine_may_see(request, stored))
		return conclude(answer, ENGINE_NOT_FOUND, "there is no such review");
	if (answer->approve && !request->may_self_approve &&
	    text_is(request->subject, stored->key.subject))
		return conclude(answer, ENGINE_FORBIDDEN, "someone else must approve your review");
	int expired = stored_review_expire(stored, store, err);
	if (expired < 0)
		return -1;
	answer->recorded = expired;
	if (stored->verdict.status != STATUS_PENDING)
		return answer_finished(answer, store, err);
	if (answer->expected == EXPECT_DENIED)
		return conclude(answer, ENGINE_CONFLICT, "that review still waits");
	return settle(answer, store, err);
}

static int run(void *job, struct store *store, struct error *err)
{
	return person_answer_apply(&((struct answer_job *)job)->answer, store, err);
}

static void done(void *arg, const struct error *err)
{
	struct answer_job *job = arg;
	struct person_answer *answer = &job->answer;

	if (err) {
		job->engine->store_ok = false;
		conclude(answer, ENGINE_UNAVAILABLE, err->text);
	} else if (answer->recorded) {
		verdict_wait_announce(job->engine, &answer->stored);
	}
	engine_reply(job->request, answer->result, &answer->stored.verdict, answer->refusal.text);
	stored_review_release(&answer->stored);
	free(job);
}

void engine_answer(struct engine *engine, struct engine_request *request,
		   const struct person_answer *answer)
{
	struct answer_job *job = mem_alloc(sizeof(*job));

	*job = (struct answer_job){ *answer, engine, request, { run, done, .arg = job } };
	store_thread_submit(engine->writer, &job->job);
}
