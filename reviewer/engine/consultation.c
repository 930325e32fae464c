#include "reviewer/engine/consultation.h"

#include "policy/base/clock.h"
#include "policy/base/mem.h"
#include "policy/base/text.h"

#include <stdarg.h>

static struct queue *queue_of(const struct consultation *consultation)
{
	return state_queue(consultation->engine, consultation->steps->docket.key.tenant);
}

/* A finding holds for the thread and the approval that the model was shown. */
static struct finding *new_finding(const struct consultation *consultation, enum finding_kind kind)
{
	const struct steps *steps = consultation->steps;
	struct finding *finding = mem_alloc(sizeof(*finding));

	finding->kind = kind;
	finding->thread_seq = steps->docket.thread_seq;
	finding->words_seq = steps->words_seq;
	finding->approved = steps->override != NULL;
	return finding;
}

static void end(struct consultation *consultation, struct finding *finding)
{
	consultation->under_way = false;
	LIST_REMOVE(consultation, link);
	if (consultation->follows)
		LIST_REMOVE(consultation, follower_link);
	consultation->follows = false;
	loop_stop_timer(consultation->engine->loop, &consultation->deadline);
	fallback_query_free(consultation->query);
	consultation->query = NULL;
	prompt_release(&consultation->prompt);
	queue_leave(queue_of(consultation), &consultation->ticket);
	consultation->done(consultation->arg, finding);
}

PRINTF_LIKE(3, 4)
static void give_up(struct consultation *consultation, enum finding_kind kind, const char *format,
		    ...)
{
	struct finding *finding = new_finding(consultation, kind);
	va_list args;

	va_start(args, format);
	vsnprintf(finding->answer.text, sizeof(finding->answer.text), format, args);
	va_end(args);
	end(consultation, finding);
}

static void on_answer(void *arg, const struct answer *answer)
{
	struct consultation *consultation = arg;
	struct finding *finding;

	if (answer->state != ANSWER_GIVEN) {
		give_up(consultation, FINDING_FAILURE, "%s: %s",
			consultation->steps->docket.call_log.model, answer->text);
		return;
	}
	finding = new_finding(consultation, FINDING_ANSWER);
	finding->answer = *answer;
	end(consultation, finding);
}

static void on_deadline(void *arg)
{
	struct consultation *consultation = arg;

	if (consultation->abandoned)
		give_up(consultation, FINDING_CALLED_OFF, "the caller hung up");
	else if (consultation->engine->hurried)
		give_up(consultation, FINDING_CALLED_OFF, "the reviewer is shutting down");
	else
		give_up(consultation, FINDING_FAILURE, "no model answered within %lld ms",
			(long long)consultation->steps->charter->config->review.timeout_ms);
}

static int64_t time_left_ms(const struct consultation *consultation)
{
	if (consultation->abandoned || consultation->engine->hurried)
		return 0;
	return consultation->deadline_ms - clock_steady_ms();
}

static bool write_prompt(struct consultation *consultation)
{
	struct steps *steps = consultation->steps;
	bool fits = charter_prompt(steps->charter, &consultation->prompt, steps->entries,
				   &steps->docket.record, steps->override != NULL);

	json_decref(steps->entries);
	steps->entries = NULL;
	return fits;
}

static void ask_model(void *arg)
{
	struct consultation *consultation = arg;
	const struct charter *charter = consultation->steps->charter;
	struct docket *docket = &consultation->steps->docket;
	struct note_name *name = &consultation->thread_name;

	/* Its deadline is about to fire; a call now would only delay the others that are due. */
	if (time_left_ms(consultation) <= 0)
		return;
	if (!consultation->prompt.text.len)
		write_prompt(consultation);
	*name = note_name("thread", (const char *[]){ docket->key.tenant, docket->key.subject,
						      docket->key.thread, NULL });
	name->text[48] = '\0'; /* providers take 64 characters at most */
	consultation->question = charter_question(charter, &consultation->prompt, name->text);
	consultation->query = fallback_query_new(charter->models, &consultation->question,
						 consultation->deadline_ms, &docket->call_log,
						 on_answer, consultation);
}

/* Identical reviews share one call. Returns whether this one now waits for another's. */
static bool follow(struct consultation *consultation)
{
	struct map *leaders = &consultation->engine->leaders;
	const struct steps *steps = consultation->steps;
	struct consultation *leader;

	if (!steps->cache_key.reuses_allows || steps->override)
		return false;
	consultation->slot_name = cache_slot_name(
		&(struct cache_slot){ &steps->docket, &steps->cache_key, steps->words_seq });
	leader = map_get(leaders, consultation->slot_name.text);
	if (leader)
		LIST_INSERT_HEAD(&leader->followers, consultation, follower_link);
	else
		map_put(leaders, consultation->slot_name.text, consultation);
	consultation->leads = !leader;
	consultation->follows = leader;
	return leader;
}

void consultation_share(struct consultation *consultation, const struct verdict *verdict)
{
	if (consultation->leads)
		map_remove(&consultation->engine->leaders, consultation->slot_name.text);
	consultation->leads = false;
	for (struct consultation *follower; (follower = LIST_FIRST(&consultation->followers));) {
		struct finding *finding = verdict ? new_finding(follower, FINDING_SHARED) : NULL;

		if (finding)
			finding->shared = *verdict;
		end(follower, finding);
	}
}

bool consultation_has_room(const struct consultation *consultation)
{
	return queue_has_room(queue_of(consultation), consultation->owner,
			      consultation->max_queued);
}

static void join_queue(struct consultation *consultation)
{
	const struct steps *steps = consultation->steps;
	bool admitted = steps->has_pending_row || steps->docket.call_log.tries;
	bool from_record_alone = !steps->entries;

	if (!write_prompt(consultation)) {
		give_up(consultation, FINDING_FAILURE,
			"the action, about %lld tokens, does not fit context_window",
			(long long)consultation->prompt.tokens);
	} else if (!admitted && !consultation_has_room(consultation)) {
		end(consultation, new_finding(consultation, FINDING_NO_ROOM));
	} else {
		queue_join(queue_of(consultation), &consultation->ticket, consultation->owner);
		/* A long line would hold each record twice; the prompt is written again in turn. */
		if (from_record_alone && !consultation->ticket.active)
			prompt_release(&consultation->prompt);
	}
}

void consultation_begin(struct consultation *consultation)
{
	struct engine *engine = consultation->engine;
	int64_t left_ms = time_left_ms(consultation);

	consultation->under_way = true;
	consultation->deadline = (struct loop_timer){ .fire = on_deadline, .arg = consultation };
	consultation->ticket = (struct queue_ticket){ .start = ask_model, .arg = consultation };
	LIST_INSERT_HEAD(&engine->consultations, consultation, link);
	loop_start_timer(engine->loop, &consultation->deadline, left_ms);
	if (left_ms > 0 && !follow(consultation))
		join_queue(consultation);
}

void consultation_abandon(struct consultation *consultation)
{
	consultation->abandoned = true;
	if (consultation->under_way)
		loop_start_timer(consultation->engine->loop, &consultation->deadline, 0);
}

void consultation_restart_thread(struct engine *engine, const struct store_key *key)
{
	for (struct consultation *each = LIST_FIRST(&engine->consultations), *next; each;
	     each = next) {
		const struct store_key *own = &each->steps->docket.key;

		next = LIST_NEXT(each, link);
		if (text_is(own->thread, key->thread) && text_is(own->subject, key->subject) &&
		    text_is(own->tenant, key->tenant))
			end(each, NULL);
	}
}

void consultation_hurry_all(struct engine *engine)
{
	struct consultation *each;

	LIST_FOREACH (each, &engine->consultations, link)
		loop_start_timer(engine->loop, &each->deadline, 0);
}
