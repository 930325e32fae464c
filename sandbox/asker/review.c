/* Takes one record to the reviewer, after the entries that wait, and follows it to its verdict. */
#include "sandbox/asker/asker.h"

#include "sandbox/asker/question.h"
#include "sandbox/asker/reviewer_client.h"
#include "sandbox/tty.h"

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
					 .arg = &request->fds[0],
					 .timeout_ms = asker->timeout_ms };
}

/* Unless a review waits for the words, the next one meets the same fault, and reports it. */
void review_serve_entries(struct asker *asker, struct message *request)
{
	const bool is_urgent = asker->backlog.has_words && asker->reviews_under_way;
	struct reviewer_client client = client_for(asker, request);
	struct error err;

	if ((backlog_send(&asker->backlog, &client, &err) < 0 && is_urgent) ||
	    message_send(request->fds[0], &(struct message){ .kind = ASKER_ANSWER }, &err) < 0)
		message_send_error(request->fds[0], &err);
}

static void tell(int supervisor, const struct verdict *verdict, enum verdict_sequel sequel)
{
	struct message message = { .kind = ASKER_VERDICT };

	message_add_text(&message, verdict->id);
	message_add_int(&message, verdict->outcome);
	message_add_int(&message, verdict->status);
	message_add_int(&message, verdict->decider);
	message_add_text(&message, verdict->reason);
	message_add_int(&message, verdict->interrupt);
	message_add_text(&message, verdict->policy);
	message_add_int(&message, verdict->attempts);
	message_add_int(&message, verdict->usage.input_tokens);
	message_add_int(&message, verdict->usage.output_tokens);
	message_add_int(&message, sequel);
	(void)!message_send(supervisor, &message, ERROR_IGNORED);
	message_release(&message);
}

static enum verdict_sequel follow(const struct asker *asker, const struct question *question,
				  int supervisor, struct verdict *verdict)
{
	const bool asks_here = asker->screen.fd >= 0 && !asker->has_endpoint;
	enum verdict_sequel sequel = SEQUEL_NONE;
	bool announced = false;

	/* It names the policy, which the supervisor should not learn only after a person's wait. */
	if (verdict->status == STATUS_PENDING)
		tell(supervisor, verdict, SEQUEL_NONE);
	while (verdict->status == STATUS_PENDING) {
		const bool needs_person = verdict->decider == DECIDER_HUMAN;

		if (needs_person && !announced && !(asks_here && tty_may_read(asker->screen.fd)))
			tell(supervisor, verdict, SEQUEL_ELSEWHERE);
		announced |= needs_person;
		if (needs_person && asks_here)
			sequel = question_settle(question, verdict);
		else
			reviewer_client_wait(question->client, verdict->id, 1, question->cancel,
					     verdict);
	}
	return sequel;
}

/* The entries go first: a review that lacked the user's words might allow what they rule out. */
void review_serve(struct asker *asker, struct message *request)
{
	struct reviewer_client client = client_for(asker, request);
	struct question question = { &asker->screen, &client, .cancel = request->fds[1] };
	enum verdict_sequel sequel = SEQUEL_NONE;
	struct verdict verdict = { 0 };
	struct error err;

	const char *id = message_take_text(request), *record = message_take_text(request);
	const bool may_wait = message_take_flag(request);
	question.is_of_host = message_take_flag(request);
	question.can_remember = message_take_flag(request);
	asker->reviews_under_way++;
	if (message_check(request, &err) < 0 || backlog_send(&asker->backlog, &client, &err) < 0) {
		verdict_fail(&verdict, "%s", err.text);
	} else {
		reviewer_client_submit(&client, id, record, may_wait, question.cancel, &verdict);
		sequel = follow(asker, &question, request->fds[0], &verdict);
	}
	asker->reviews_under_way--;
	tell(request->fds[0], &verdict, sequel);
}
