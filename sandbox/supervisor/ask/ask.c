#include "sandbox/supervisor/ask/ask.h"

#include "policy/config/config.h"
#include "policy/entry.h"
#include "sandbox/supervisor/ask/refusals.h"
#include "sandbox/supervisor/ask/turns.h"
#include "sandbox/supervisor/command.h"
#include "sandbox/supervisor/inspector_client.h"
#include "sandbox/supervisor/journal/journal.h"
#include "sandbox/supervisor/process.h"
#include "sandbox/supervisor/reviewer_client.h"
#include "sandbox/supervisor/terminal/question.h"
#include "sandbox/supervisor/terminal/terminal.h"
#include "sandbox/supervisor/user_input.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

/* Beyond this, waiting entries are sent; if that fails, only what the user said is kept. */
enum { BACKLOG_MAX_BYTES = 1 << 20, ENTRY_OVERHEAD_BYTES = 256 };

struct ask {
	struct ask_options options;
	atomic_int under_way;
	int stop;                /* eventfd */
	int policy_changed;      /* eventfd */
	int closed;              /* eventfd */
	pthread_mutex_t sending; /* keeps the entries in order; taken before lock */
	pthread_mutex_t taking;  /* the same, for the user's input */

	pthread_mutex_t lock; /* for what follows */
	json_t *backlog;      /* the entries that are not sent yet */
	_Atomic size_t backlog_bytes;
	atomic_bool backlog_has_words; /* in the sense of entry.h */
	char policy[sizeof(((struct verdict *)0)->policy)];
	struct refusals refusals;
};

static void put_back(struct ask *ask, const json_t *unsent, size_t bytes)
{
	bool overflows = bytes > BACKLOG_MAX_BYTES;
	json_t *entries = json_array(), *entry;
	size_t i;

	json_array_foreach (unsent, i, entry)
		if (!overflows || entry_is_words(entry_role(entry)))
			json_array_append(entries, entry);
	if (overflows)
		json_array_append_new(entries,
				      entry_new(ENTRY_TOOL_RESULT, "[Earlier steps were lost.]"));
	pthread_mutex_lock(&ask->lock);
	json_array_extend(entries, ask->backlog);
	json_decref(ask->backlog);
	ask->backlog = entries;
	ask->backlog_bytes += overflows ? 0 : bytes;
	pthread_mutex_unlock(&ask->lock);
}

/* Returns once all that was added is durable. On failure it is kept for the next time. */
static int send_backlog(struct ask *ask, struct error *err)
{
	pthread_mutex_lock(&ask->sending);
	pthread_mutex_lock(&ask->lock);
	json_t *entries = ask->backlog;
	size_t bytes = ask->backlog_bytes;
	ask->backlog = json_array();
	ask->backlog_bytes = 0;
	ask->backlog_has_words = false;
	pthread_mutex_unlock(&ask->lock);
	int rc = reviewer_client_add_entries(
		ask->options.client, jsonx_get_text(ask->options.common, "thread"), entries, err);
	if (rc < 0)
		put_back(ask, entries, bytes);
	json_decref(entries);
	pthread_mutex_unlock(&ask->sending);
	return rc;
}

void ask_add_entries(struct ask *ask, json_t *entries)
{
	json_t *entry;
	size_t i;

	if (!ask->options.client)
		return;
	pthread_mutex_lock(&ask->lock);
	json_array_foreach (entries, i, entry) {
		json_array_append_new(ask->backlog, json_copy(entry));
		ask->backlog_bytes +=
			json_string_length(json_object_get(entry, "text")) + ENTRY_OVERHEAD_BYTES;
		if (ask->options.journal && entry_role(entry) == ENTRY_USER)
			journal_add_prompt(ask->options.journal, jsonx_get_text(entry, "text"));
		if (entry_is_words(entry_role(entry)))
			ask->backlog_has_words = true;
	}
	pthread_mutex_unlock(&ask->lock);
}

struct ask *ask_new(const struct ask_options *options, struct error *err)
{
	struct ask *ask = mem_alloc(sizeof(*ask));

	ask->options = *options;
	text_copy(ask->policy, sizeof(ask->policy), options->policy ? options->policy : "");
	ask->backlog = json_array();
	pthread_mutex_init(&ask->sending, NULL);
	pthread_mutex_init(&ask->taking, NULL);
	pthread_mutex_init(&ask->lock, NULL);
	ask->stop = eventfd(0, EFD_CLOEXEC);
	ask->closed = eventfd(0, EFD_CLOEXEC);
	ask->policy_changed = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (ask->stop < 0 || ask->policy_changed < 0 || ask->closed < 0) {
		(void)error_errno(err, "cannot make an eventfd");
		ask_free(ask);
		return NULL;
	}
	if (options->goal && *options->goal) {
		json_t *entries = json_pack("[o]", entry_new(ENTRY_GOAL, options->goal));

		ask_add_entries(ask, entries);
		json_decref(entries);
	}
	return ask;
}

void ask_free(struct ask *ask)
{
	if (!ask)
		return;
	refusals_release(&ask->refusals);
	json_decref(ask->backlog);
	close(ask->stop);
	close(ask->closed);
	close(ask->policy_changed);
	pthread_mutex_destroy(&ask->lock);
	free(ask);
}

void ask_send_due_entries(struct ask *ask)
{
	bool is_urgent = ask->backlog_has_words && ask->under_way;
	struct error err;

	/* Otherwise the next review meets the same fault, and reports it. */
	if ((is_urgent || ask->backlog_bytes > BACKLOG_MAX_BYTES) && send_backlog(ask, &err) < 0 &&
	    is_urgent)
		terminal_say(ask->options.terminal, "cannot pass on new words: %s", err.text);
}

void ask_add_user_input(struct ask *ask, struct user_input *user_input)
{
	struct strlist texts = STRLIST_INIT;
	json_t *entries = json_array();

	/* Held, so that no other review overtakes the words that this thread has taken. */
	pthread_mutex_lock(&ask->taking);
	user_input_take_new(user_input, &texts);
	for (size_t i = 0; i < texts.count; i++)
		json_array_append_new(entries, entry_new_shortened(ENTRY_USER, texts.items[i]));
	if (texts.count)
		turns_restart(ask->options.turns);
	ask_add_entries(ask, entries);
	pthread_mutex_unlock(&ask->taking);
	strlist_release(&texts);
	json_decref(entries);
}

static bool is_readable(int fd, int wait_ms)
{
	return TEMP_FAILURE_RETRY(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, wait_ms)) > 0;
}

/* A descriptor that becomes readable when the run ends or the caller hangs up, or -1. */
static int watch_for_cancel(const struct ask *ask, const int *caller)
{
	struct epoll_event readable = { .events = EPOLLIN }, gone = { .events = EPOLLRDHUP };
	int cancel = epoll_create1(EPOLL_CLOEXEC);

	if (cancel >= 0 && (epoll_ctl(cancel, EPOLL_CTL_ADD, ask->closed, &readable) < 0 ||
			    (caller && epoll_ctl(cancel, EPOLL_CTL_ADD, *caller, &gone) < 0))) {
		close(cancel);
		return -1;
	}
	return cancel;
}

/* An endpoint's approvers answer with tokens of their own, so it is not asked on this terminal. */
static void follow(const struct ask *ask, const struct terminal_question *question,
		   struct verdict *verdict)
{
	bool announced = false;

	while (verdict->status == STATUS_PENDING) {
		bool needs_person = verdict->decider == DECIDER_HUMAN;

		if (needs_person && question->terminal && !ask->options.config->endpoint) {
			question_settle(question, verdict);
			continue;
		}
		if (needs_person && !announced)
			terminal_say(question->terminal, QUESTION_ELSEWHERE, verdict->id);
		announced |= needs_person;
		reviewer_client_wait(question->client, verdict->id, 1, question->cancel, verdict);
	}
}

static void note_policy(struct ask *ask, const char *policy)
{
	pthread_mutex_lock(&ask->lock);
	if (*policy && !text_is(policy, ask->policy)) {
		text_copy(ask->policy, sizeof(ask->policy), policy);
		eventfd_write(ask->policy_changed, 1);
	}
	pthread_mutex_unlock(&ask->lock);
}

/* The entries go first: a review that lacked the user's words might allow what they rule out. */
static void submit(struct ask *ask, const struct ask_request *request, json_t *record,
		   struct verdict *verdict)
{
	const struct ask_options *options = &ask->options;
	bool may_wait = options->asking == ASK_PERSON || options->asking == ASK_MODEL_THEN_PERSON;
	struct terminal_question question = {
		.terminal = options->terminal,
		.client = options->client,
		.is_of_host = json_object_get(request->action, "host"),
		.rule_heads = &request->inspection->rule_heads,
		.rules_folder = options->config->rules_folder,
		.cancel = watch_for_cancel(ask, request->caller),
	};
	struct error err;

	ask->under_way++;
	if (question.cancel < 0) {
		verdict_fail(verdict, "the supervisor has no descriptor left.");
	} else if (is_readable(question.cancel, 0)) {
		verdict_fail(verdict, "the command has ended.");
	} else if (send_backlog(ask, &err) < 0) {
		verdict_fail(verdict, "%s", err.text);
	} else {
		reviewer_client_review(options->client, record, may_wait, question.cancel, verdict);
		note_policy(ask, verdict->policy);
		follow(ask, &question, verdict);
	}
	ask->under_way--;
	close(question.cancel);
}

static void report_verdict(struct terminal *terminal, const char *phrase,
			   const struct verdict *verdict)
{
	const char *word = verdict_allows(verdict) ? "allowed" : "denied";
	const char *gap = verdict->id[0] ? " " : "";

	if (verdict->status == STATUS_DECIDED)
		terminal_say(terminal, "%s %s: %s [%s%s%s]", word, phrase, verdict->reason,
			     verdict_decider_names[verdict->decider], gap, verdict->id);
	else
		terminal_say(terminal, "refused %s: %s [incomplete%s%s]", phrase, verdict->reason,
			     gap, verdict->id);
}

/* The supervisor's own stderr has had the verdict's line. A full pipe is not waited for. */
static void explain(pid_t pid, const struct verdict *verdict)
{
	int fd = process_take_fd(pid, STDERR_FILENO);
	struct buf advice = BUF_INIT, line = BUF_INIT;
	struct stat theirs, ours;

	verdict_advise(verdict, &advice);
	for (char *end; (end = strchr(advice.data, '\n'));)
		*end = ' ';
	text_escape(&line, advice.data);
	buf_set_len(&line, text_cut(line.data, line.len, PIPE_BUF - 1));
	buf_add_char(&line, '\n');
	if (fstat(fd, &theirs) == 0 && fstat(STDERR_FILENO, &ours) == 0 &&
	    (theirs.st_ino != ours.st_ino || theirs.st_dev != ours.st_dev) &&
	    poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, 0) > 0)
		(void)!write(fd, line.data, line.len);
	fd_close(fd);
	buf_release(&advice);
	buf_release(&line);
}

/* The refused call is still held while its launch or run is ended, so it takes no further step. */
static void note_verdict(struct journal *journal, size_t step, const char *phrase,
			 const struct verdict *verdict)
{
	journal_add_note(journal, "verdict", step,
			 json_pack("{ss so sb sb ss so si sI sI}", "id", verdict->id, "action",
				   jsonx_text(phrase), "allowed", verdict_allows(verdict),
				   "decided", verdict->status == STATUS_DECIDED, "decider",
				   verdict_decider_names[verdict->decider], "reason",
				   jsonx_text(verdict->reason), "attempts", verdict->attempts,
				   "input_tokens", (json_int_t)verdict->usage.input_tokens,
				   "output_tokens", (json_int_t)verdict->usage.output_tokens));
}

static void conclude(struct ask *ask, const struct ask_request *request, const char *phrase,
		     const struct verdict *verdict, const struct turn *turn)
{
	struct turns *turns = ask->options.turns;
	bool is_trial = !ask->options.client, allowed = verdict_allows(verdict);

	if (ask->options.journal)
		note_verdict(ask->options.journal,
			     request->command ? request->command->step : request->step, phrase,
			     verdict);
	if (!is_trial && !(request->confined && verdict->decider == DECIDER_ROUTINE))
		report_verdict(ask->options.terminal, phrase, verdict);
	pthread_mutex_lock(&ask->lock);
	if (!allowed)
		refusals_add(&ask->refusals, phrase, verdict);
	pthread_mutex_unlock(&ask->lock);
	if (is_trial || is_readable(ask->closed, 0))
		return;
	if (!allowed && request->command &&
	    (request->tells_process || request->command->unannounced))
		explain(request->command->pid, verdict);
	if (!allowed && !request->tells_agent)
		turns_add_untold(turns, turn->launch, phrase, verdict);
	pid_t ended = turns_count(turns, turn->number, verdict);
	if (!allowed && turns_find(turns, 0).stopped_by) {
		eventfd_write(ask->stop, 1);
		is_readable(ask->closed, -1);
	} else if (ended) {
		terminal_say(ask->options.terminal, "stopped this launch of %s: %s", turn->agent,
			     turns_find(turns, ended).stopped_by);
		process_kill_tree(ended);
	}
}

static void review(struct ask *ask, const struct ask_request *request, const struct turn *turn,
		   struct verdict *verdict)
{
	json_t *record = record_build(ask->options.common, request, request->inspection);
	char name[16];

	snprintf(name, sizeof(name), "%u", turn->number);
	jsonx_set_text(record, "agent", turn->agent);
	jsonx_set_text(record, "turn", name);
	submit(ask, request, record, verdict);
	json_decref(record);
	/* A refusal and its reason stand even if the reviewer could not record them. */
	if (request->failure)
		verdict_fail(verdict, "%s", request->failure->text);
	if (request->forbidden)
		verdict_decide(verdict, DECISION_DENY, DECIDER_RULE, request->forbidden);
}

/* Without the inspector, only the action's kind is sure to hold no secret. */
static char *find_phrase(const struct ask *ask, const struct ask_request *request)
{
	int kind = text_index(jsonx_get_text(request->action, "kind"), action_kind_names,
			      COUNT_OF(action_kind_names));
	char *phrase = NULL;

	if (request->inspection && request->inspection->phrase)
		phrase = mem_strdup(request->inspection->phrase);
	else if (!request->failure)
		phrase = inspector_client_phrase(ask->options.inspector, request->action, NULL);
	return phrase ? phrase
		      : mem_printf("a %s action", kind < 0 ? "malformed" : action_kind_names[kind]);
}

/* Unless it needs a review, the verdict is already a refusal. */
static void settle(struct ask *ask, const struct ask_request *request, bool needs_review,
		   struct verdict *verdict)
{
	if (ask->options.unhooked_input)
		ask_add_user_input(ask, ask->options.unhooked_input);
	const struct turn turn = turns_find(
		ask->options.turns, request->command ? request->command->turn : request->turn);

	if (needs_review)
		review(ask, request, &turn, verdict);
	char *phrase = find_phrase(ask, request);
	conclude(ask, request, phrase, verdict, &turn);
	free(phrase);
}

void ask_review(struct ask *ask, const struct ask_request *request, struct verdict *verdict)
{
	struct ask_request inspected = *request;
	struct inspection own = { 0 };
	struct error err;

	*verdict = (struct verdict){ 0 };
	if (!request->inspection)
		inspected.inspection = &own;
	if (!ask->options.client)
		verdict_decide(verdict, DECISION_DENY, DECIDER_RULE,
			       request->forbidden ? request->forbidden
						  : "approvd sandbox never asks.");
	else if (!request->inspection && !request->failure &&
		 inspector_client_inspect(ask->options.inspector, request->action,
					  request->command ? request->command->executable : NULL,
					  request->confined ? PLACE_CONFINED : PLACE_UNCONFINED,
					  &own, &err) < 0)
		inspected.failure = &err;
	settle(ask, &inspected, ask->options.client, verdict);
	inspection_release(&own);
}

void ask_note_refusal(struct ask *ask, json_t *action, pid_t turn, const char *reason)
{
	struct verdict verdict = { 0 };

	verdict_decide(&verdict, DECISION_DENY, DECIDER_RULE, reason);
	settle(ask, &(struct ask_request){ .action = action, .turn = turn }, false, &verdict);
}

void ask_log_denial(struct ask *ask, const char *op, const char *target, const char *program)
{
	char *whole = mem_printf("%s %s (%s)", op, target, program);
	char *phrase = inspector_client_phrase(ask->options.inspector, NULL, whole);

	pthread_mutex_lock(&ask->lock);
	refusals_add(&ask->refusals, phrase ? phrase : op, &(struct verdict){ 0 });
	pthread_mutex_unlock(&ask->lock);
	free(whole);
	free(phrase);
}

int ask_stop_fd(const struct ask *ask)
{
	return ask->stop;
}

int ask_policy_fd(const struct ask *ask)
{
	return ask->policy_changed;
}

bool ask_has_stopped(struct ask *ask)
{
	return is_readable(ask->stop, 0);
}

void ask_close(struct ask *ask)
{
	eventfd_write(ask->closed, 1);
}

const struct refusals *ask_refusals(const struct ask *ask)
{
	return &ask->refusals;
}
