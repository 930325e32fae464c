#include "sandbox/supervisor/ask/ask.h"

#include "policy/base/program.h"
#include "policy/config/config.h"
#include "sandbox/rule_writer.h"
#include "sandbox/supervisor/command.h"
#include "sandbox/supervisor/inspector_client.h"
#include "sandbox/supervisor/journal/journal.h"
#include "sandbox/supervisor/process.h"
#include "sandbox/supervisor/terminal.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

struct ask {
	struct ask_options options;
	int stop;           /* eventfd */
	int policy_changed; /* eventfd */
	int closed;         /* eventfd */
	atomic_bool entries_due;
};

struct ask *ask_new(const struct ask_options *options, struct error *err)
{
	struct ask *ask = mem_alloc(sizeof(*ask));

	ask->options = *options;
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
	close(ask->stop);
	close(ask->closed);
	close(ask->policy_changed);
	free(ask);
}

void ask_note_prompt(struct ask *ask, const char *words)
{
	if (ask->options.journal)
		journal_add_prompt(ask->options.journal, words);
}

int ask_mask(struct ask *ask, bool learns, struct message *message, struct error *err)
{
	message->kind = learns ? ASKER_SECRET : ASKER_MASK;
	return asker_client_call(ask->options.asker, message, err);
}

static int add_to_thread(struct ask *ask, struct message *message, bool *spoke, struct error *err)
{
	if (!ask->options.reviewer)
		return 0;
	int rc = asker_client_call(ask->options.asker, message, err);
	*spoke = message_take_flag(message);
	if (message_take_flag(message))
		ask->entries_due = true;
	for (const char *words; (words = message_take_text(message));)
		ask_note_prompt(ask, words);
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

struct ask_turn ask_get_turn(struct ask *ask, pid_t launch, struct buf *untold)
{
	struct message message = { .kind = ASKER_TURN };
	struct ask_turn turn;

	message_add_int(&message, launch);
	message_add_int(&message, untold != NULL);
	(void)!asker_client_call(ask->options.asker, &message, ERROR_IGNORED);
	turn.goes_on = message_take_flag(&message);
	turn.attended = message_take_flag(&message);
	const char *advice = message_take_text(&message);
	if (untold && advice)
		buf_add_text(untold, advice);
	message_release(&message);
	return turn;
}

static void connect_asker(const struct ask *ask, int socket)
{
	struct message connection = { .kind = ASKER_ANSWER };
	struct error err;

	if (helper_exchange(ask->options.reviewer, &connection, &err) < 0 ||
	    message_send(socket, &connection, &err) < 0)
		message_send_error(socket, &err);
	message_release(&connection);
}

static void name_rules_folder(void *folder, struct message *setup)
{
	message_add_text(setup, folder);
}

static void remember(const struct ask_options *options, const struct strlist *heads, bool allow)
{
	static char *const argv[] = { PROGRAM_SELF, "rule-writer", NULL }, *const env[] = { NULL };
	char *folder = options->config->rules_folder;
	struct helper *writer =
		helper_new(&(struct helper_options){ "rule writer", argv, env, name_rules_folder,
						     folder, .terminal = options->terminal });
	struct message message = { .kind = RULE_WRITER_ADD };
	struct error err;

	message_add_int(&message, allow);
	message_add_texts(&message, heads->items);
	if (helper_exchange(writer, &message, &err) < 0)
		terminal_say(options->terminal, "the answer holds only this once: %s", err.text);
	else
		terminal_say(options->terminal, "added a rule to %s/default.rules", folder);
	message_release(&message);
	helper_free(writer);
}

/*
 * Sends a message that opens an exchange, and replaces it with the one that ends that. Between them
 * is all that the asker can have the supervisor do. heads are of the only rules that it can ask
 * for.
 */
static int exchange(const struct ask *ask, struct message *message, const struct strlist *heads,
		    struct error *err)
{
	const struct ask_options *options = &ask->options;
	const int socket = asker_client_open(options->asker, message, err);
	int rc = -1;

	while (socket >= 0 && (rc = message_receive(socket, message, err)) == 0) {
		const uint32_t kind = message->kind;

		if (kind == ASKER_CONNECT && options->reviewer)
			connect_asker(ask, socket);
		else if (kind == ASKER_NEW_POLICY)
			eventfd_write(ask->policy_changed, 1);
		else if (kind == ASKER_SAY)
			terminal_say(options->terminal, "%s", message_take_text(message));
		else if ((kind == ASKER_ALWAYS || kind == ASKER_NEVER) && heads &&
			 options->config->rules_folder)
			remember(options, heads, kind == ASKER_ALWAYS);
		else
			break;
	}
	fd_close(socket);
	return rc < 0 && err->code != EREMOTE ? error_wrap(err, "the asker failed") : rc;
}

void ask_send_due_entries(struct ask *ask)
{
	struct message message = { ASKER_SEND_ENTRIES, .fd_count = 1 };
	struct error err;

	if (atomic_exchange(&ask->entries_due, false) && exchange(ask, &message, NULL, &err) < 0)
		terminal_say(ask->options.terminal, "cannot pass on new words: %s", err.text);
	message_release(&message);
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

/* The values of ASKER_REVIEW that follow the launch. */
static void add_request(struct message *message, const struct ask_request *request,
			bool is_recorded)
{
	const struct command *command = request->command;
	json_t *caller = command ? command_describe_caller(command) : NULL;
	/* A copy, because jansson marks a value while it writes it out. */
	json_t *hook = command ? json_deep_copy(command->hook) : NULL;

	message_add_int(message, is_recorded);
	message_add_int(message, request->tells_agent);
	message_add_text(message, request->forbidden);
	message_add_text(message, request->failure ? request->failure->text : NULL);
	message_add_text(message, request->justification);
	message_add_text(message, command ? command->id : NULL);
	message_add_int(message, request->category);
	message_add_int(message, request->confined);
	message_add_int(message, request->runs_inside);
	message_add_int(message, request->is_control_file);
	message_add_int(message, request->is_git_data);
	message_add_json(message, request->action);
	message_add_json(message, request->evidence);
	message_add_json(message, request->grants);
	message_add_json(message, caller);
	message_add_json(message, hook);
	inspection_add(message, request->inspection);
	json_decref(caller);
	json_decref(hook);
}

/* Replaces the message with the answer. */
static int submit(const struct ask *ask, const struct ask_request *request, struct message *message,
		  struct error *err)
{
	const int cancel = watch_for_cancel(ask, request->caller);

	if (cancel < 0)
		return error_set(err, "the supervisor has no descriptor left.");
	message->fds[1] = cancel;
	message->fds[2] = ask->closed;
	message->fd_count = 3;
	int rc = exchange(ask, message, &request->inspection->rule_heads, err);
	close(cancel);
	return rc;
}

/* The supervisor's own stderr has had the verdict's line. A full pipe is not waited for. */
static void explain(pid_t pid, const char *line)
{
	int fd = process_take_fd(pid, STDERR_FILENO);
	struct stat theirs, ours;

	if (fstat(fd, &theirs) == 0 && fstat(STDERR_FILENO, &ours) == 0 &&
	    (theirs.st_ino != ours.st_ino || theirs.st_dev != ours.st_dev) &&
	    poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, 0) > 0)
		(void)!write(fd, line, strnlen(line, PIPE_BUF));
	fd_close(fd);
}

/* The refused call is still held while its launch or run is ended, so it takes no further step. */
static void end_as_told(const struct ask *ask, pid_t launch, int64_t ending)
{
	if (ending == ENDS_RUN) {
		eventfd_write(ask->stop, 1);
		is_readable(ask->closed, -1);
	} else if (ending == ENDS_LAUNCH && launch) {
		process_kill_tree(launch);
	}
}

static int take_verdict(const struct ask *ask, const struct ask_request *request,
			struct message *message, struct verdict *verdict, struct error *err)
{
	const struct command *command = request->command;

	verdict->outcome = (enum decision)message_take_int(message, DECISION_DENY, DECISION_ALLOW);
	verdict->status = (enum status)message_take_int(message, 0, STATUS_DECIDED);
	verdict->decider = (enum decider)message_take_int(message, 0, DECIDER_WINDOW);
	verdict->interrupt = message_take_flag(message);
	const char *advice = message_take_text(message), *line = message_take_text(message);
	const char *note = message_take_text(message);
	const int64_t ending = message_take_int(message, ENDS_NOTHING, ENDS_RUN);
	if (message_check(message, err) < 0)
		return -1;
	if (!advice || (verdict_allows(verdict) && (request->forbidden || request->failure)))
		return error_set(err, "the asker's answer cannot be right");
	if (request->advice)
		buf_add_text(request->advice, advice);
	if (ask->options.journal)
		journal_add_note(ask->options.journal, "verdict",
				 command ? command->step : request->step, note);
	if (line && command && (request->tells_process || command->unannounced) &&
	    !is_readable(ask->closed, 0))
		explain(command->pid, line);
	end_as_told(ask, command ? command->turn : request->turn, ending);
	return 0;
}

/* One that is not to be recorded is forbidden, and is only counted. */
static void settle(struct ask *ask, const struct ask_request *request, bool is_recorded,
		   struct verdict *verdict)
{
	const char *phrase = request->inspection->phrase;
	struct message message = { .kind = ASKER_REVIEW };
	struct error err;

	if (ask->options.is_unhooked)
		ask_add_step(ask, NULL);
	message_add_int(&message, request->command ? request->command->turn : request->turn);
	add_request(&message, request, is_recorded);
	if (submit(ask, request, &message, &err) < 0 ||
	    take_verdict(ask, request, &message, verdict, &err) < 0) {
		*verdict = (struct verdict){ 0 };
		terminal_say(ask->options.terminal, "refused %s: %s [incomplete]",
			     phrase ? phrase : "an action", err.text);
		if (request->advice)
			buf_printf(request->advice, "approvd could not review this action: %s",
				   err.text);
	}
	message_release(&message);
}

void ask_review(struct ask *ask, const struct ask_request *request, struct verdict *verdict)
{
	struct ask_request inspected = *request;
	struct inspection own = { 0 };
	struct error err;

	*verdict = (struct verdict){ 0 };
	if (!request->inspection)
		inspected.inspection = &own;
	if (!ask->options.reviewer) {
		own.phrase = inspector_client_phrase(ask->options.inspector, request->action, NULL);
		inspected.forbidden =
			request->forbidden ? request->forbidden : "approvd sandbox never asks.";
	} else if (!request->inspection && !request->failure &&
		   inspector_client_inspect(
			   ask->options.inspector, request->action, request->command,
			   request->confined ? PLACE_CONFINED : PLACE_UNCONFINED, &own, &err) < 0) {
		inspected.failure = &err;
	}
	settle(ask, &inspected, ask->options.reviewer, verdict);
	if (ask->options.journal && verdict_allows(verdict) && verdict->decider != DECIDER_RULE &&
	    verdict->decider != DECIDER_ROUTINE)
		journal_allow_loss(ask->options.journal,
				   request->command ? request->command->step : request->step,
				   &inspected.inspection->irreversible);
	inspection_release(&own);
}

void ask_note_refusal(struct ask *ask, json_t *action, pid_t turn, const char *reason)
{
	const struct inspection known = { .phrase = inspector_client_phrase(ask->options.inspector,
									    action, NULL) };
	const struct ask_request request = { action, .inspection = &known, .forbidden = reason,
					     .turn = turn };

	settle(ask, &request, false, &(struct verdict){ 0 });
	free(known.phrase);
}

void ask_log_denial(struct ask *ask, const char *op, const char *target, const char *program)
{
	char *whole = mem_printf("%s %s (%s)", op, target, program);
	char *phrase = inspector_client_phrase(ask->options.inspector, NULL, whole);
	struct message message = { .kind = ASKER_DENIAL };

	message_add_text(&message, phrase ? phrase : op);
	asker_client_notify(ask->options.asker, &message);
	free(whole);
	free(phrase);
}

struct inspector_client *ask_inspector(const struct ask *ask)
{
	return ask->options.inspector;
}

int ask_stop_fd(const struct ask *ask)
{
	return ask->stop;
}

int ask_policy_fd(const struct ask *ask)
{
	return ask->policy_changed;
}

void ask_close(struct ask *ask)
{
	eventfd_write(ask->closed, 1);
}
