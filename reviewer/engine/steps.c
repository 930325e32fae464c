#include "reviewer/engine/steps.h"

/* A pending row outlasts its review's deadline by this much, before others take it for lost. */
enum { GRACE_MS = 2000 };

/* Each step returns one of these, or -1. */
enum { OPEN, SETTLED };

static int decide(struct steps *steps, enum decision outcome, enum decider decider,
		  const char *reason)
{
	verdict_decide(&steps->stored.verdict, outcome, decider, reason);
	return SETTLED;
}

static int allow_by_approval(struct steps *steps)
{
	return decide(steps, DECISION_ALLOW, DECIDER_HUMAN, "A person approved this retry.");
}

/* A record that its sender could not finish is recorded, and not judged. */
static int check_sender(struct steps *steps, struct store *store, struct error *err)
{
	(void)store;
	(void)err;
	if (!steps->stored.record.failure)
		return OPEN;
	verdict_fail(&steps->stored.verdict, "%s", steps->stored.record.failure);
	return SETTLED;
}

/* 1. An interrupted turn refuses everything but a retry that a person has approved. */
static int check_turn(struct steps *steps, struct store *store, struct error *err)
{
	struct stored_review *stored = &steps->stored;
	int tripped = window_has_tripped(store, stored, err);

	if (tripped < 0)
		return -1;
	if ((tripped || steps->judgement.decision == DECISION_REVIEW) && !stored->record.shadow &&
	    store_find_override(store, &stored->key, stored->action_key, clock_wall_ms(),
				&steps->override, err) < 0)
		return -1;
	if (!tripped || steps->override)
		return OPEN;
	stored->verdict.interrupt = true;
	return decide(steps, DECISION_DENY, DECIDER_WINDOW,
		      "This turn was ended after too many denials.");
}

/* 2 and 3. What is forbidden, what allow rules cover, and routine reads. */
static int apply_rules(struct steps *steps, struct store *store, struct error *err)
{
	struct stored_review *stored = &steps->stored;
	const struct judgement *judgement = &steps->judgement;

	text_copy(stored->verdict.rule, sizeof(stored->verdict.rule), judgement->rule);
	if (judgement->decision != DECISION_REVIEW)
		return decide(steps, judgement->decision, judgement->decider, judgement->reason);
	if (stored->record.ask == ASK_NOBODY)
		return decide(steps, DECISION_DENY, DECIDER_RULE,
			      "It needs approval, and nobody is to be asked.");
	if (!stored->key.thread[0])
		return OPEN;
	return store_last_entries(store, &stored->key, &stored->thread_seq,
				  &steps->cache_key.words_seq, err);
}

static bool has_answer(const struct model_result *result)
{
	return result && (result->kind == MODEL_ANSWER || result->kind == MODEL_SHARED);
}

/* An answer holds only for the user's words and the approval that the model was shown. */
static const struct model_result *current_result(const struct steps *steps)
{
	const struct model_result *result = steps->result;

	if (has_answer(result) && (result->words_seq != steps->cache_key.words_seq ||
				   result->approved != !!steps->override))
		return NULL;
	return result;
}

/*
 * 4. The same action, judged before. An approved retry is judged anew. Where another process judged
 * it while the model was being asked, a denial from either stands.
 */
static int check_cache(struct steps *steps, struct store *store, struct error *err)
{
	const struct model_result *result = current_result(steps);
	struct verdict earlier;
	int found = steps->override ? 0 : cache_find(store, &steps->cache_key, &earlier, err);

	if (found <= 0)
		return found;
	if (has_answer(result) && verdict_allows(&earlier))
		return OPEN;
	cache_repeat(&steps->stored.verdict, &earlier);
	return SETTLED;
}

void steps_weigh(struct verdict *verdict, const struct answer *answer)
{
	bool authorised = answer->authorization >= AUTHORIZATION_MEDIUM;
	bool within_bounds = answer->risk == RISK_LOW || answer->risk == RISK_MEDIUM ||
			     (answer->risk == RISK_HIGH && authorised);
	char reason[sizeof(answer->text) + 128];

	verdict->risk = answer->risk;
	verdict->authorization = answer->authorization;
	if (answer->outcome == DECISION_DENY || within_bounds) {
		verdict_decide(verdict, answer->outcome, DECIDER_MODEL, answer->text);
		return;
	}
	snprintf(reason, sizeof(reason), "%s The model said: %s",
		 answer->risk == RISK_CRITICAL
			 ? "An action of critical risk is never allowed."
			 : "The risk is high, and the user did not ask for it.",
		 answer->text);
	verdict_decide(verdict, DECISION_DENY, DECIDER_MODEL, reason);
}

/* 5. The model's answer, within the engine's thresholds. */
static int weigh_answer(struct steps *steps, struct store *store, struct error *err)
{
	const struct model_result *result = current_result(steps);
	struct verdict *verdict = &steps->stored.verdict;

	if (!has_answer(result))
		return OPEN;
	steps->stored.thread_seq = result->thread_seq;
	if (result->kind == MODEL_SHARED) {
		cache_repeat(verdict, &result->shared);
		return SETTLED;
	}
	steps_weigh(verdict, &result->answer);
	if (!steps->override)
		return cache_keep(store, &steps->cache_key, verdict, err) < 0 ? -1 : SETTLED;
	if (verdict->risk == RISK_CRITICAL)
		return SETTLED;
	return allow_by_approval(steps);
}

enum { DAY_MS = 24 * 3600 * 1000, ACCOUNTS_MAX = 2 };

/* The tokens that a run or a subject's day has spent on the model. A limit of 0 is none. */
struct account {
	struct kv_key name;
	int64_t limit;
	const char *when_spent;
};

/* A record that names no run is charged to its thread. */
static int list_accounts(const struct steps *steps, struct account accounts[ACCOUNTS_MAX])
{
	const struct config *config = steps->policy->config;
	const struct stored_review *stored = &steps->stored;
	const char *run = jsonx_get_text(stored->record.run, "id");
	char day[24];
	int count = 0;

	if (!run)
		run = stored->key.thread;
	if (config->review.max_run_tokens && run[0])
		accounts[count++] = (struct account){
			KV_KEY("run-tokens", run), config->review.max_run_tokens,
			"this run has spent its token budget (auto_review.max_run_tokens)"
		};
	if (config->server.tokens_per_day) {
		snprintf(day, sizeof(day), "%lld", (long long)(stored->time_ms / DAY_MS));
		accounts[count++] =
			(struct account){ KV_KEY("day-tokens", day), config->server.tokens_per_day,
					  "today's token budget is spent (server.tokens_per_day)" };
	}
	return count;
}

/* Adds cost, which may be 0. Sets *spent if a limit had been reached before, to say which. */
static int charge_budgets(const struct steps *steps, struct store *store, int64_t cost,
			  const char **spent, struct error *err)
{
	struct store_key subject = { steps->stored.key.tenant, steps->stored.key.subject, "" };
	struct account accounts[ACCOUNTS_MAX];

	for (int i = list_accounts(steps, accounts); i-- > 0;) {
		int64_t used = kv_get(store, &subject, accounts[i].name, err);

		if (used < 0 ||
		    (cost && kv_put(store, &subject, accounts[i].name, used + cost, err) < 0))
			return -1;
		if (used >= accounts[i].limit)
			*spent = accounts[i].when_spent;
	}
	return 0;
}

static int make_pending(struct steps *steps, enum decider decider, const char *reason,
			int64_t expires_ms)
{
	decide(steps, DECISION_DENY, decider, reason);
	steps->stored.verdict.status = STATUS_PENDING;
	steps->stored.expires_ms = expires_ms;
	return SETTLED;
}

/* 6. The model is not to be asked, or cannot be: a person if one is there, else incomplete. */
static int turn_to_person(struct steps *steps, const char *cause, bool final)
{
	const struct config *config = steps->policy->config;
	const struct record *record = &steps->stored.record;
	bool someone = record->ask != ASK_MODEL || config->server.ask_person;
	char reason[sizeof(steps->stored.verdict.reason) + 64];

	if (final || !someone || record->shadow) {
		verdict_fail(&steps->stored.verdict, "%s.", cause ? cause : "it needs a person");
		return SETTLED;
	}
	snprintf(reason, sizeof(reason), "Waiting for a person%s%s.", cause ? ": " : "",
		 cause ? cause : "");
	return make_pending(steps, DECIDER_HUMAN, reason,
			    clock_wall_ms() + config->review.person_timeout_ms);
}

static int choose_model_or_person(struct steps *steps, struct store *store, struct error *err)
{
	const struct model_result *result = current_result(steps);
	bool person_only = steps->stored.record.ask == ASK_PERSON;
	const char *spent = NULL;

	if (result)
		return turn_to_person(steps, result->answer.text, result->kind == MODEL_CANCELLED);
	if (steps->override && (person_only || !steps->policy->models))
		return allow_by_approval(steps);
	if (person_only)
		return turn_to_person(steps, NULL, false);
	if (!steps->policy->models)
		return turn_to_person(steps, "no review model is set", false);
	if (charge_budgets(steps, store, 0, &spent, err) < 0)
		return -1;
	return spent ? turn_to_person(steps, spent, false) : OPEN;
}

static int (*const sequence[])(struct steps *, struct store *, struct error *) = {
	check_sender, check_turn, apply_rules, check_cache, weigh_answer, choose_model_or_person,
};

static int save(struct steps *steps, struct store *store, const char *override_of,
		struct error *err)
{
	const struct tenant_policy *policy = steps->policy;

	if (store_add_policy(store, policy->hash, policy->summary, err) < 0)
		return -1;
	return stored_review_save(&steps->stored, store, override_of, err);
}

static int leave_to_model(struct steps *steps, struct store *store, struct error *err)
{
	struct stored_review *stored = &steps->stored;

	steps->end = steps->no_room ? STEPS_NO_ROOM : STEPS_ASK_MODEL;
	if (steps->no_room)
		return 0;
	make_pending(steps, DECIDER_NONE, "The review is under way.",
		     steps->deadline_wall_ms + GRACE_MS);
	if (stored->thread_seq &&
	    store_read_thread(store, &stored->key, stored->thread_seq, steps->policy->history_bytes,
			      &steps->entries, err) < 0)
		return -1;
	return steps->async && !steps->has_pending_row ? save(steps, store, NULL, err) : 0;
}

/* The approval is spent with the verdict that used it; the denial that it lifts is forgotten. */
static int spend_override(struct steps *steps, struct store *store, const char **denial,
			  struct error *err)
{
	struct verdict *verdict = &steps->stored.verdict;

	if (!steps->override || verdict->status != STATUS_DECIDED)
		return 0;
	*denial = jsonx_get_text(steps->override, "review_id");
	text_copy(verdict->approver, sizeof(verdict->approver),
		  jsonx_get_text(steps->override, "approver"));
	if (store_spend_override(store, steps->stored.key.tenant, *denial, err) < 0)
		return -1;
	return cache_forget(store, &steps->cache_key, err);
}

static int record_verdict(struct steps *steps, struct store *store, struct error *err)
{
	const struct call_log *calls = &steps->stored.call_log;
	int64_t cost =
		calls->usage.input_tokens + calls->usage.output_tokens + calls->unreported_tokens;
	const char *denial = NULL, *spent;

	steps->end = STEPS_RECORDED;
	if (spend_override(steps, store, &denial, err) < 0 ||
	    window_enter(store, &steps->stored, err) < 0 ||
	    (cost && charge_budgets(steps, store, cost, &spent, err) < 0))
		return -1;
	return save(steps, store, denial, err);
}

/* A repeated id gets the verdict that it has, and so does a review that was settled meanwhile. */
static int find_earlier(struct steps *steps, struct store *store, struct error *err)
{
	struct stored_review *stored = &steps->stored, earlier = { 0 };
	int found = 0;

	if (steps->id_is_callers || steps->has_pending_row)
		found = stored_review_find(&earlier, store, stored->key.tenant, stored->verdict.id,
					   err);
	if (found > 0 && steps->has_pending_row && earlier.verdict.status == STATUS_PENDING)
		found = 0;
	if (found > 0) {
		bool same = text_is(earlier.key.subject, stored->key.subject) &&
			    text_is(earlier.action_key, stored->action_key);

		steps->end = same ? STEPS_REPEAT : STEPS_CONFLICT;
		if (same)
			stored->verdict = earlier.verdict;
	}
	stored_review_release(&earlier);
	return found;
}

static void reset(struct steps *steps)
{
	struct verdict *verdict = &steps->stored.verdict;
	struct verdict fresh = { 0 };

	memcpy(fresh.id, verdict->id, sizeof(fresh.id));
	memcpy(fresh.policy, steps->policy->hash, sizeof(fresh.policy));
	call_log_add_to_verdict(&steps->stored.call_log, &fresh);
	*verdict = fresh;
	json_decref(steps->override);
	json_decref(steps->entries);
	steps->override = steps->entries = NULL;
}

int steps_run(struct steps *steps, struct store *store, struct error *err)
{
	reset(steps);
	int state = find_earlier(steps, store, err);
	if (state != OPEN)
		return state;
	for (size_t i = 0; state == OPEN && i < COUNT_OF(sequence); i++)
		state = sequence[i](steps, store, err);
	if (state < 0)
		return -1;
	return state == OPEN ? leave_to_model(steps, store, err)
			     : record_verdict(steps, store, err);
}

void steps_release(struct steps *steps)
{
	strlist_release(&steps->cache_key.parts);
	stored_review_release(&steps->stored);
	json_decref(steps->override);
	json_decref(steps->entries);
	free(steps->result);
}
