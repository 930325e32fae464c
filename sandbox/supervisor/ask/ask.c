#include "sandbox/supervisor/ask/ask.h"

#include "policy/config/config.h"
#include "policy/rules/remember.h"
#include "sandbox/supervisor/ask/refusals.h"
#include "sandbox/supervisor/ask/turns.h"
#include "sandbox/supervisor/command.h"
#include "sandbox/supervisor/inspector_client.h"
#include "sandbox/supervisor/journal/journal.h"
#include "sandbox/supervisor/process.h"
#include "sandbox/supervisor/reviewer_socket.h"
#include "sandbox/supervisor/terminal.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

struct ask {
	struct ask_options options;
	int stop;           /* eventfd */
	int policy_changed; /* eventfd */
	int closed;         /* eventfd */
	pthread_mutex_t
		adding; /* so that no review falls between the user's words and their turn */
	atomic_bool entries_due;

	pthread_mutex_t lock; /* for what follows */
	char policy[sizeof(((struct verdict *)0)->policy)];
	struct refusals refusals;
};

struct ask *ask_new(const struct ask_options *options, struct error *err)
{
	struct ask *ask = mem_alloc(sizeof(*ask));

	ask->options = *options;
	text_copy(ask->policy, sizeof(ask->policy), options->policy ? options->policy : "");
	pthread_mutex_init(&ask->adding, NULL);
	pthread_mutex_init(&ask->lock, NULL);
	ask->stop = eventfd(0, EFD_CLOEXEC);
	ask->closed = eventfd(0, EFD_CLOEXEC);
	ask->policy_changed = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (ask->stop < 0 || ask->policy_changed < 0 || ask->closed < 0) {
		(void)error_errno(err, "cannot make an eventfd");
		ask_free(ask);
		return NULL;
	}
	return ask;
}

void ask_free(struct ask *ask)
{
	if (!ask)
		return;
	refusals_release(&ask->refusals);
	close(ask->stop);
	close(ask->closed);
	close(ask->policy_changed);
	pthread_mutex_destroy(&ask->lock);
	free(ask);
}

static int add_to_thread(struct ask *ask, struct message *message, bool *spoke, struct error *err)
{
	if (!ask->options.reviewer)
		return 0;
	pthread_mutex_lock(&ask->adding);
	int rc = asker_client_call(ask->options.asker, message, err);
	*spoke = message_take_flag(message);
	if (*spoke)
		turns_restart(ask->options.turns);
	if (message_take_flag(message))
		ask->entries_due = true;
	for (const char *words; ask->options.journal && (words = message_take_text(message));)
		journal_add_prompt(ask->options.journal, words);
	pthread_mutex_unlock(&ask->adding);
	return rc;
}

int ask_add_entries(struct ask *ask, struct message *entries, bool *spoke, struct error *err)
{
	entries->kind = ASKER_ADD_ENTRIES;
	return add_to_thread(ask, entries, spoke, err);
}

/* It fails only with the asker, and then so does every review. */
void ask_add_step(struct ask *ask, const char *line)
{
	struct message message = { .kind = ASKER_ADD_STEP };

	message_add_text(&message, line);
	(void)!add_to_thread(ask, &message, &(bool){ false }, ERROR_IGNORED);
	message_release(&message);
	ask_send_due_entries(ask);
}

void ask_note_typed(struct ask *ask, const char *typed)
{
	turns_restart(ask->options.turns);
	if (ask->options.journal)
		journal_add_prompt(ask->options.journal, typed);
}

/* Receives the asker's next message, and meanwhile connects it to the reviewer as it needs. */
static int await_asker(const struct ask *ask, int socket, struct message *message,
		       struct error *err)
{
	while (socket >= 0 && message_receive(socket, message, err) == 0) {
		struct message connection = { ASKER_ANSWER, .fd_count = 1 };

		if (message->kind != ASKER_CONNECT)
			return 0;
		connection.fds[0] = reviewer_socket_connect(ask->options.reviewer, err);
		if (connection.fds[0] < 0 || message_send(socket, &connection, err) < 0)
			message_send_error(socket, err);
		fd_close(connection.fds[0]);
	}
	return err->code == EREMOTE ? -1 : error_wrap(err, "the asker failed");
}

void ask_send_due_entries(struct ask *ask)
{
	struct message message = { ASKER_SEND_ENTRIES, .fd_count = 1 };
	struct error err;

	if (!atomic_exchange(&ask->entries_due, false))
		return;
	int socket = asker_client_open(ask->options.asker, &message, &err);
	if (await_asker(ask, socket, &message, &err) < 0)
		terminal_say(ask->options.terminal, "cannot pass on new words: %s", err.text);
	message_release(&message);
	fd_close(socket);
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

static void note_policy(struct ask *ask, const char *policy)
{
	pthread_mutex_lock(&ask->lock);
	if (*policy && !text_is(policy, ask->policy)) {
		text_copy(ask->policy, sizeof(ask->policy), policy);
		eventfd_write(ask->policy_changed, 1);
	}
	pthread_mutex_unlock(&ask->lock);
}

static void take_field(struct message *message, char *field, size_t size)
{
	const char *text = message_take_text(message);

	text_copy(field, size, text ? text : "");
}

static enum verdict_sequel take_verdict(struct message *message, struct verdict *verdict)
{
	take_field(message, verdict->id, sizeof(verdict->id));
	verdict->outcome = (enum decision)message_take_int(message, DECISION_DENY, DECISION_ALLOW);
	verdict->status = (enum status)message_take_int(message, 0, STATUS_DECIDED);
	verdict->decider = (enum decider)message_take_int(message, 0, DECIDER_WINDOW);
	take_field(message, verdict->reason, sizeof(verdict->reason));
	verdict->interrupt = message_take_flag(message);
	take_field(message, verdict->policy, sizeof(verdict->policy));
	verdict->attempts = (int)message_take_int(message, INT_MIN, INT_MAX);
	verdict->usage.input_tokens = message_take_int(message, INT64_MIN, INT64_MAX);
	verdict->usage.output_tokens = message_take_int(message, INT64_MIN, INT64_MAX);
	return (enum verdict_sequel)message_take_int(message, SEQUEL_NONE, SEQUEL_NEVER);
}

static void remember(const struct ask_options *options, const struct strlist *heads, bool allow)
{
	const char *folder = options->config->rules_folder;
	struct error err;

	if (remember_rules(folder, heads, allow, inspector_client_check_rules, options->inspector,
			   &err) < 0)
		terminal_say(options->terminal, "the answer holds only this once: %s", err.text);
	else
		terminal_say(options->terminal, "added a rule to %s/default.rules", folder);
}

/* Takes verdicts until one is final. heads is NULL if no rule can be written. */
static int follow(struct ask *ask, int socket, const struct strlist *heads, struct verdict *verdict,
		  struct error *err)
{
	struct message message = { 0 };
	int rc;

	while ((rc = await_asker(ask, socket, &message, err)) == 0) {
		const enum verdict_sequel sequel = take_verdict(&message, verdict);

		if ((rc = message_check(&message, err)) < 0)
			break;
		note_policy(ask, verdict->policy);
		if (sequel == SEQUEL_ELSEWHERE)
			terminal_say(ask->options.terminal,
				     "waiting for a person: approvd approve %s", verdict->id);
		else if (sequel != SEQUEL_NONE && heads)
			remember(&ask->options, heads, sequel == SEQUEL_ALWAYS);
		if (verdict->status != STATUS_PENDING)
			break;
	}
	message_release(&message);
	return rc;
}

static void submit(struct ask *ask, const struct ask_request *request, json_t *record, int cancel,
		   struct verdict *verdict)
{
	const struct ask_options *options = &ask->options;
	const struct strlist *heads = &request->inspection->rule_heads;
	const bool can_remember = options->config->rules_folder && heads->count;
	struct message message = { ASKER_REVIEW, .fds = { -1, cancel }, .fd_count = 2 };
	char id[VERDICT_ID_SIZE];
	struct error err;

	verdict_make_id(id);
	jsonx_set_text(record, "id", id);
	message_add_text(&message, id);
	message_add_json(&message, record);
	message_add_int(&message,
			options->asking == ASK_PERSON || options->asking == ASK_MODEL_THEN_PERSON);
	message_add_int(&message, json_object_get(request->action, "host") != NULL);
	message_add_int(&message, can_remember);
	int socket = asker_client_open(options->asker, &message, &err);
	if (follow(ask, socket, can_remember ? heads : NULL, verdict, &err) < 0)
		verdict_fail(verdict, "%s", err.text);
	else if (verdict_allows(verdict) && !text_is(verdict->id, id))
		verdict_fail(verdict, "the reply is for another review");
	message_release(&message);
	fd_close(socket);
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

/* The refused call is still held while its launch or run is ended, so it takes no further step. */
static void conclude(struct ask *ask, const struct ask_request *request, const char *phrase,
		     const struct verdict *verdict, const struct turn *turn)
{
	struct turns *turns = ask->options.turns;
	bool is_trial = !ask->options.reviewer, allowed = verdict_allows(verdict);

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
	const int cancel = watch_for_cancel(ask, request->caller);
	char name[16];

	snprintf(name, sizeof(name), "%u", turn->number);
	jsonx_set_text(record, "agent", turn->agent);
	jsonx_set_text(record, "turn", name);
	if (cancel < 0)
		verdict_fail(verdict, "the supervisor has no descriptor left.");
	else if (is_readable(cancel, 0))
		verdict_fail(verdict, "the command has ended.");
	else
		submit(ask, request, record, cancel, verdict);
	fd_close(cancel);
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
	if (ask->options.is_unhooked)
		ask_add_step(ask, NULL);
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
	if (!ask->options.reviewer)
		verdict_decide(verdict, DECISION_DENY, DECIDER_RULE,
			       request->forbidden ? request->forbidden
						  : "approvd sandbox never asks.");
	else if (!request->inspection && !request->failure &&
		 inspector_client_inspect(ask->options.inspector, request->action,
					  request->command ? request->command->executable : NULL,
					  request->confined ? PLACE_CONFINED : PLACE_UNCONFINED,
					  &own, &err) < 0)
		inspected.failure = &err;
	settle(ask, &inspected, ask->options.reviewer, verdict);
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
