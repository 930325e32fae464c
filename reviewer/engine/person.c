/* A person's answer: it settles a review that waits, or allows one retry of a denial. */
#include "policy/base/clock.h"
#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "reviewer/engine/cache.h"
#include "reviewer/engine/watch.h"
#include "reviewer/engine/window.h"

const char *const engine_expectation_names[] = { NULL, "pending", "denied" };

struct ruling_by_person {
	struct engine *engine;
	struct engine_request *request;
	char *id;
	bool approve;
	enum expectation expected;
	struct clerk_job job;

	struct docket docket;
	bool recorded;
	enum engine_result result;
	struct error refusal;
};

static int conclude(struct ruling_by_person *ruling, enum engine_result result, const char *detail)
{
	ruling->result = result;
	error_fill(&ruling->refusal, 0, "%s", detail ? detail : "");
	return 0;
}

/* Ends every open approval of the docket's action. Returns how many there were. */
static int withdraw_approvals(struct store *store, const struct docket *docket, struct error *err)
{
	for (int count = 0;; count++) {
		json_t *override;
		int spent;

		if (store_find_override(store, &docket->key, docket->action_key, clock_wall_ms(),
					&override, err) < 0)
			return -1;
		if (!override)
			return count;
		spent = store_spend_override(store, docket->key.tenant,
					     doc_get_text(override, "review_id"), err);
		json_decref(override);
		if (spent < 0)
			return -1;
	}
}

/* The latest answer is the one that counts, so an earlier approval does not outlive it. */
static int settle(struct ruling_by_person *ruling, struct store *store, struct error *err)
{
	struct docket *docket = &ruling->docket;
	struct verdict *verdict = &docket->verdict;

	text_copy(verdict->approver, sizeof(verdict->approver), ruling->request->subject);
	verdict_decide(verdict, ruling->approve ? DECISION_ALLOW : DECISION_DENY, DECIDER_HUMAN,
		       ruling->approve ? "A person allowed it." : "A person refused it.");
	if (withdraw_approvals(store, docket, err) < 0 ||
	    (!ruling->approve && cache_keep_refusal(store, docket, err) < 0) ||
	    window_enter(store, docket, err) < 0 || docket_save(docket, store, NULL, err) < 0)
		return -1;
	ruling->recorded = true;
	return conclude(ruling, ENGINE_OK, NULL);
}

static int allow_retry(struct ruling_by_person *ruling, struct store *store, struct error *err)
{
	const struct docket *docket = &ruling->docket;
	int64_t ttl_ms = ruling->request->charter->config->review.override_ttl_ms;
	int added;

	if (docket->verdict.decider == DECIDER_RULE)
		return conclude(ruling, ENGINE_CONFLICT,
				"a rule forbids that action, and no approval lifts a rule");
	added = store_add_override(store, &docket->key, docket->action_key, docket->verdict.id,
				   ruling->request->subject, clock_wall_ms() + ttl_ms, err);
	if (added < 0)
		return -1;
	if (added == 0)
		return conclude(ruling, ENGINE_CONFLICT, "that denial was already approved once");
	return conclude(ruling, ENGINE_OK, NULL);
}

static int forbid_retry(struct ruling_by_person *ruling, struct store *store, struct error *err)
{
	int withdrawn = withdraw_approvals(store, &ruling->docket, err);

	if (withdrawn == 0)
		return conclude(ruling, ENGINE_CONFLICT, "that action was already refused");
	return withdrawn < 0 ? -1 : conclude(ruling, ENGINE_OK, NULL);
}

static int refuse_late_answer(struct ruling_by_person *ruling)
{
	const struct verdict *verdict = &ruling->docket.verdict;
	const char *hint = verdict_allows(verdict) || verdict->decider == DECIDER_RULE
				   ? ""
				   : "; an answer about a retry needs --retry, or expect: denied";

	ruling->result = ENGINE_CONFLICT;
	if (verdict->status == STATUS_INCOMPLETE)
		error_fill(&ruling->refusal, 0, "that review already ended (%.800s)%s",
			   verdict->reason, hint);
	else
		error_fill(&ruling->refusal, 0, "that action was already %s by %s%s%s",
			   verdict_allows(verdict) ? "allowed" : "denied",
			   verdict->decider == DECIDER_HUMAN ? "" : "the ",
			   verdict->decider == DECIDER_HUMAN
				   ? verdict->approver
				   : verdict_decider_names[verdict->decider],
			   hint);
	return 0;
}

static int answer_finished(struct ruling_by_person *ruling, struct store *store, struct error *err)
{
	int late = ruling->expected == EXPECT_PENDING;

	if (ruling->expected == EXPECT_UNSTATED &&
	    (late = docket_was_put_to_person(&ruling->docket, store, err)) < 0)
		return -1;
	if (late || verdict_allows(&ruling->docket.verdict))
		return refuse_late_answer(ruling);
	return (ruling->approve ? allow_retry : forbid_retry)(ruling, store, err);
}

static int run(void *arg, struct store *store, struct error *err)
{
	struct ruling_by_person *ruling = arg;
	const struct engine_request *request = ruling->request;
	struct docket *docket = &ruling->docket;
	int expired;

	ruling->recorded = false;
	if (docket_find(docket, store, request->tenant, ruling->id, err) < 0)
		return -1;
	if (!state_may_see(request, docket))
		return conclude(ruling, ENGINE_NOT_FOUND, "there is no such review");
	if (ruling->approve && !request->may_self_approve &&
	    text_is(request->subject, docket->key.subject))
		return conclude(ruling, ENGINE_FORBIDDEN, "someone else must approve your review");
	if ((expired = docket_expire(docket, store, err)) < 0)
		return -1;
	ruling->recorded = expired;
	if (docket->verdict.status != STATUS_PENDING)
		return answer_finished(ruling, store, err);
	if (ruling->expected == EXPECT_DENIED)
		return conclude(ruling, ENGINE_CONFLICT, "that review still waits");
	return settle(ruling, store, err);
}

static void done(void *arg, const struct error *err)
{
	struct ruling_by_person *ruling = arg;

	if (err) {
		ruling->engine->store_ok = false;
		conclude(ruling, ENGINE_UNAVAILABLE, err->text);
	} else if (ruling->recorded) {
		watch_announce(ruling->engine, &ruling->docket);
	}
	ruling->engine->unfinished--;
	state_reply(ruling->request, ruling->result, &ruling->docket.verdict, ruling->refusal.text);
	docket_release(&ruling->docket);
	free(ruling->id);
	free(ruling);
}

void engine_answer(struct engine *engine, struct engine_request *request, const char *id,
		   bool approve, enum expectation expected)
{
	struct ruling_by_person *ruling = mem_alloc(sizeof(*ruling));

	*ruling = (struct ruling_by_person){
		.engine = engine,
		.request = request,
		.id = mem_strdup(id),
		.approve = approve,
		.expected = expected,
		.job = { .run = run, .done = done, .arg = ruling },
	};
	request->abandon = NULL;
	engine->unfinished++;
	clerk_submit(engine->clerk, &ruling->job);
}
