/*
 * Takes one action from the supervisor's request to its verdict: builds the record, sends it after
 * the entries that wait, follows the review, and counts the outcome in its turn.
 */
#include "sandbox/asker/asker.h"

#include "sandbox/asker/question.h"
#include "sandbox/asker/record_build.h"
#include "sandbox/asker/reviewer_client.h"
#include "sandbox/asker/wording.h"
#include "sandbox/tty.h"

/* The descriptors of ASKER_REVIEW. */
enum { FD_SUPERVISOR, FD_CANCEL, FD_CLOSED };

/* A reviewer that hangs must not keep Ctrl-C from ending the run. */
enum { OVERRULE_LIMIT_MS = 5000 };

struct review {
	struct asker *asker;
	const int *fds;
	struct reviewer_client client;
	struct turn turn;
	char *phrase;
	bool is_recorded, tells_agent;
	struct record_parts parts; /* it owns their JSON */
	struct inspection inspection;
	struct verdict verdict;
};

/* Only the supervisor can reach the reviewer's socket, or start a reviewer. */
static int connect_by_supervisor(void *arg, struct error *err)
{
	const int *supervisor = arg;
	struct message message = { .kind = ASKER_CONNECT };
	int fd = -1;

	if (message_send(*supervisor, &message, err) == 0 &&
	    message_receive(*supervisor, &message, err) == 0)
		fd = message.fd_count ? message.fds[--message.fd_count]
				      : error_set(err, "no connection to the reviewer came");
	message_release(&message);
	return fd;
}

static struct reviewer_client client_for(const struct asker *asker, struct message *request)
{
	return (struct reviewer_client){ .connect = connect_by_supervisor,
					 .arg = &request->fds[FD_SUPERVISOR],
					 .timeout_ms = asker->timeout_ms };
}

/* Unless a review waits for the words, the next one meets the same fault, and reports it. */
void review_serve_entries(struct asker *asker, struct message *request)
{
	const bool is_urgent = asker->backlog.has_words && asker->reviews_under_way;
	const int supervisor = request->fds[FD_SUPERVISOR];
	struct reviewer_client client = client_for(asker, request);
	struct error err;

	if ((backlog_send(&asker->backlog, asker->secrets, &client, &err) < 0 && is_urgent) ||
	    message_send(supervisor, &(struct message){ .kind = ASKER_ANSWER }, &err) < 0)
		message_send_error(supervisor, &err);
}

/* Releases the message. A supervisor that has gone needs no word. */
static void tell(const struct review *review, struct message *message)
{
	(void)!message_send(review->fds[FD_SUPERVISOR], message, ERROR_IGNORED);
	message_release(message);
}

/* Takes the text, which may be NULL. */
static void add_text(struct message *message, char *text)
{
	message_add_text(message, text);
	free(text);
}

/* Takes the line. */
static void say(const struct review *review, char *line)
{
	struct message message = { .kind = ASKER_SAY };

	add_text(&message, line);
	tell(review, &message);
}

static bool is_readable(int fd)
{
	return TEMP_FAILURE_RETRY(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 0)) > 0;
}

static void note_policy(const struct review *review)
{
	struct asker *asker = review->asker;
	const char *policy = review->verdict.policy;

	pthread_mutex_lock(&asker->lock);
	const bool is_new = *policy && !text_is(policy, asker->policy);
	if (is_new)
		text_copy(asker->policy, sizeof(asker->policy), policy);
	pthread_mutex_unlock(&asker->lock);
	if (is_new)
		tell(review, &(struct message){ .kind = ASKER_NEW_POLICY });
}

static void ask_person(struct review *review)
{
	const struct question question = {
		.screen = &review->asker->screen,
		.client = &review->client,
		.is_of_host = json_object_get(review->parts.action, "host"),
		.can_remember =
			review->asker->has_rules_folder && review->inspection.rule_heads.count,
		.cancel = review->fds[FD_CANCEL],
	};
	const enum decision rule = question_settle(&question, &review->verdict);

	if (rule != DECISION_REVIEW)
		tell(review, &(struct message){ .kind = rule == DECISION_ALLOW ? ASKER_ALWAYS
									       : ASKER_NEVER });
}

static void follow(struct review *review)
{
	const struct asker *asker = review->asker;
	const bool asks_here = asker->screen.fd >= 0 && !asker->has_endpoint;
	struct verdict *verdict = &review->verdict;
	bool announced = false;

	while (verdict->status == STATUS_PENDING) {
		const bool needs_person = verdict->decider == DECIDER_HUMAN;

		if (needs_person && !announced && !(asks_here && tty_may_read(asker->screen.fd)))
			say(review,
			    mem_printf("waiting for a person: approvd approve %s", verdict->id));
		announced |= needs_person;
		if (needs_person && asks_here)
			ask_person(review);
		else
			reviewer_client_wait(&review->client, verdict->id, 1,
					     review->fds[FD_CANCEL], verdict);
	}
}

/* The reviewer may still allow what nobody waits for, so a second row says what happened. */
static void overrule(struct review *review, json_t *record)
{
	char *reason = mem_printf("review %s was cancelled, so this is refused whatever it says.",
				  jsonx_get_text(record, "id"));
	struct verdict recorded;

	jsonx_set_text(record, "failure", reason);
	json_object_del(record, "id");
	review->client.limit_ms = OVERRULE_LIMIT_MS;
	reviewer_client_review(&review->client, record, false, -1, &recorded);
	text_copy(review->verdict.id, sizeof(review->verdict.id), recorded.id);
	verdict_fail(&review->verdict, "%s", reason);
	free(reason);
}

/* The entries go first: a review that lacked the user's words might allow what they rule out. */
static void submit(struct review *review)
{
	struct asker *asker = review->asker;
	json_t *record = record_build(asker->common, &review->parts, &review->inspection);
	struct error err;
	char name[16];

	snprintf(name, sizeof(name), "%u", review->turn.number);
	jsonx_set_text(record, "agent", review->turn.agent);
	jsonx_set_text(record, "turn", name);
	known_secrets_mask_record(asker->secrets, record);
	asker->reviews_under_way++;
	if (is_readable(review->fds[FD_CANCEL])) {
		verdict_fail(&review->verdict, "the command has ended.");
	} else if (backlog_send(&asker->backlog, asker->secrets, &review->client, &err) < 0) {
		verdict_fail(&review->verdict, "%s", err.text);
	} else {
		reviewer_client_review(&review->client, record, asker->may_need_person,
				       review->fds[FD_CANCEL], &review->verdict);
		note_policy(review);
		follow(review);
		if (review->verdict.status != STATUS_DECIDED &&
		    is_readable(review->fds[FD_CANCEL]) && !review->parts.forbidden &&
		    !review->parts.failure)
			overrule(review, record);
	}
	asker->reviews_under_way--;
	json_decref(record);
}

/* Returns what the verdict ends. */
static enum ending count(const struct review *review)
{
	struct asker *asker = review->asker;
	const bool allowed = verdict_allows(&review->verdict);

	pthread_mutex_lock(&asker->lock);
	if (!allowed)
		refusals_add(&asker->refusals, review->phrase, &review->verdict);
	pthread_mutex_unlock(&asker->lock);
	if (asker->is_trial || is_readable(review->fds[FD_CLOSED]))
		return ENDS_NOTHING;
	if (!allowed && !review->tells_agent)
		turns_add_untold(&asker->turns, review->turn.launch, review->phrase,
				 &review->verdict);
	const char *why = turns_count(&asker->turns, review->turn.number, &review->verdict);
	if (!allowed && turns_find(&asker->turns, 0).stopped_by)
		return ENDS_RUN;
	if (why)
		say(review, mem_printf("stopped this launch of %s: %s", review->turn.agent, why));
	return why ? ENDS_LAUNCH : ENDS_NOTHING;
}

static void conclude(const struct review *review)
{
	const struct verdict *verdict = &review->verdict;
	struct message message = { .kind = ASKER_VERDICT };
	const bool allowed = verdict_allows(verdict), is_trial = review->asker->is_trial;
	struct buf advice = BUF_INIT;

	if (!is_trial && !(review->parts.confined && verdict->decider == DECIDER_ROUTINE))
		say(review, wording_of_verdict(review->phrase, verdict));
	if (!allowed)
		verdict_advise(verdict, &advice);
	message_add_int(&message, verdict->outcome);
	message_add_int(&message, verdict->status);
	message_add_int(&message, verdict->decider);
	message_add_int(&message, verdict->interrupt);
	add_text(&message, buf_take(&advice));
	add_text(&message, allowed || is_trial ? NULL : wording_for_process(verdict));
	add_text(&message, wording_for_journal(review->phrase, verdict));
	message_add_int(&message, count(review));
	tell(review, &message);
}

/* Without the inspector, only the action's kind is sure to hold no secret. */
static char *find_phrase(const struct review *review)
{
	int kind = text_index(jsonx_get_text(review->parts.action, "kind"), action_kind_names,
			      COUNT_OF(action_kind_names));

	if (review->inspection.phrase)
		return known_secrets_mask(review->asker->secrets, review->inspection.phrase);
	return mem_printf("a %s action", kind < 0 ? "malformed" : action_kind_names[kind]);
}

/* The JSON comes last, so that one beyond the limits leaves the rest readable. */
static void take_request(struct review *review, struct message *request)
{
	struct record_parts *parts = &review->parts;

	review->turn =
		turns_find(&review->asker->turns, (pid_t)message_take_int(request, 0, INT_MAX));
	review->is_recorded = message_take_flag(request);
	review->tells_agent = message_take_flag(request);
	parts->forbidden = message_take_text(request);
	parts->failure = message_take_text(request);
	parts->justification = message_take_text(request);
	parts->command_id = message_take_text(request);
	parts->category = (enum category)message_take_int(request, 0, CATEGORY_COUNT - 1);
	parts->confined = message_take_flag(request);
	parts->runs_inside = message_take_flag(request);
	parts->is_control_file = message_take_flag(request);
	parts->is_git_data = message_take_flag(request);
	parts->action = message_take_json(request);
	parts->evidence = message_take_json(request);
	parts->grants = message_take_json(request);
	parts->caller = message_take_json(request);
	parts->user_hook = message_take_json(request);
	inspection_take(request, &review->inspection);
	known_secrets_add_all(review->asker->secrets, review->inspection.secrets);
	review->phrase = find_phrase(review);
}

void review_serve(struct asker *asker, struct message *request)
{
	struct review review = { asker, request->fds, .client = client_for(asker, request) };
	struct record_parts *parts = &review.parts;

	take_request(&review, request);
	if (message_check(request, ERROR_IGNORED) < 0)
		verdict_fail(&review.verdict,
			     "the action has too many values, or is nested too deeply.");
	else if (review.is_recorded)
		submit(&review);
	/* A refusal and its reason stand even if the reviewer could not record them. */
	if (parts->failure)
		verdict_fail(&review.verdict, "%s", parts->failure);
	if (parts->forbidden)
		verdict_decide(&review.verdict, DECISION_DENY, DECIDER_RULE, parts->forbidden);
	char *reason = known_secrets_mask(asker->secrets, review.verdict.reason);
	text_copy(review.verdict.reason, sizeof(review.verdict.reason), reason);
	free(reason);
	conclude(&review);
	json_decref(parts->action);
	json_decref(parts->evidence);
	json_decref(parts->grants);
	json_decref(parts->caller);
	json_decref(parts->user_hook);
	inspection_release(&review.inspection);
	free(review.phrase);
}
