/*
 * `approvd escalate` has one command reviewed, and runs it in a sandbox that has the host's network
 * and credentials, with the caller's stdio and the launcher's environment. Once a command has
 * started, each byte from the caller is a signal to pass on. Hanging up ends the command.
 */
#include "sandbox/supervisor/escalation.h"

#include "policy/base/program.h"
#include "sandbox/supervisor/ask/ask.h"
#include "sandbox/supervisor/broker/broker.h"
#include "sandbox/supervisor/broker/control_guard.h"
#include "sandbox/supervisor/exec/exec_trap.h"
#include "sandbox/supervisor/inspector_client.h"
#include "sandbox/supervisor/job.h"
#include "sandbox/supervisor/journal/journal.h"
#include "sandbox/supervisor/terminal.h"

#define SHELL "/bin/bash"

/* Replaces the message with its answer. */
static void review_input(const struct escalation *escalation, struct message *message)
{
	struct buf advice = BUF_INIT;
	struct ask_request request = {
		.action = json_pack("{ss so sO}", "kind", "terminal_input", "input",
				    jsonx_bytes(buf_text(&message->body), message->body.len),
				    "command", json_object_get(escalation->json, "command")),
		.tells_agent = true,
		.advice = &advice,
		.caller = &escalation->request->connection,
	};
	struct verdict verdict;

	ask_review(escalation->run->ask, &request, &verdict);
	json_decref(request.action);
	message_release(message);
	message->kind = ASKER_ANSWER;
	message_add_int(message, verdict_allows(&verdict));
	message_add_text(message, advice.data);
	buf_release(&advice);
}

/* Lasts as long as the relay. */
static void *review_inputs(void *arg)
{
	const struct escalation *escalation = arg;
	struct message message = { 0 };

	while (message_receive(escalation->input_review, &message, ERROR_IGNORED) == 0) {
		review_input(escalation, &message);
		(void)!message_send(escalation->input_review, &message, ERROR_IGNORED);
	}
	message_release(&message);
	return NULL;
}

/* Changes the launch's stdio and session, if they need a relay. */
static int attach_relay(struct escalation *escalation, struct launch *launch, struct error *err)
{
	const struct control_options *run = escalation->run;
	int *stdio = launch->stdio, outer = -1, ends[2] = { -1, -1 };

	for (int i = STDERR_FILENO; i >= STDIN_FILENO; i--)
		if (isatty(stdio[i]) && !terminal_is(run->terminal, stdio[i]))
			outer = stdio[i];
	if (outer >= 0 && !run->unreviewed &&
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(err, "cannot make a socket");
	if (outer < 0 && terminal_suits_relay(stdio))
		outer = stdio[STDIN_FILENO];
	if (outer < 0)
		return 0;
	escalation->input_review = ends[0];
	escalation->relay = relay_client_new(run->asker, RELAY_OF_ESCALATION, outer, ends[1], err);
	fd_close(ends[1]);
	if (!escalation->relay)
		return -1;
	launch->session = SESSION_TERMINAL;
	launch->terminal = escalation->relay->inner;
	for (int i = STDIN_FILENO; i <= STDERR_FILENO; i++)
		if (isatty(stdio[i]))
			stdio[i] = launch->terminal;
	return ends[0] < 0
		       ? 0
		       : worker_start(&escalation->input_reviewer, review_inputs, escalation, err);
}

int escalation_reply(struct escalation *escalation, int status, const char *advice)
{
	struct message *reply = &escalation->request->reply;

	reply->kind = CONTROL_EXITED;
	message_add_int(reply, status);
	message_add_text(reply, advice);
	return 0;
}

/* A caller that has gone is noticed at the next read. */
static void notify(const struct escalation *escalation, enum control_message kind, int signal)
{
	struct message notice = { .kind = kind };

	message_add_int(&notice, signal);
	(void)!message_send(escalation->request->connection, &notice, ERROR_IGNORED);
	message_release(&notice);
}

int escalation_reply_inside(struct escalation *escalation, const char *note)
{
	escalation->request->reply.kind = CONTROL_RUN_INSIDE;
	message_add_text(&escalation->request->reply, note);
	message_add_texts(&escalation->request->reply, escalation->argv.items);
	return 0;
}

/* The arguments come from the action, so that what runs is what is judged. */
int escalation_set_command(struct escalation *escalation, json_t *command, const char *folder,
			   struct error *err)
{
	char *cwd = folder ? realpath(folder, NULL) : NULL;

	escalation->json = json_pack("{ss so}", "kind", "command", "command", command);
	if (!cwd)
		return error_errno(err, "the working folder cannot be used outside");
	jsonx_set_text(escalation->json, "cwd", cwd);
	free(cwd);
	escalation->cwd = jsonx_get_text(escalation->json, "cwd");
	if (!json_string_length(command) && !json_array_size(command))
		return error_set(err, "the command is empty");
	if (escalation->request->message.fd_count != 3)
		return error_set(err, "the request lacks stdin, stdout and stderr");
	if (json_is_string(command))
		strlist_add_all(
			&escalation->argv,
			(char *[]){ SHELL, "-c", (char *)json_string_value(command), NULL });
	else
		jsonx_add_texts(&escalation->argv, command);
	return 0;
}

static int parse(struct escalation *escalation, struct error *err)
{
	struct message *message = &escalation->request->message;
	struct strlist words = STRLIST_INIT;

	escalation->why = message_take_text(message);
	const char *folder = message_take_text(message), *shell = message_take_text(message);
	message_take_texts(message, &words);
	int rc = escalation_set_command(
		escalation, shell ? jsonx_text(shell) : jsonx_texts(words.items), folder, err);
	strlist_release(&words);
	if (message_check(message, err) < 0 || rc < 0)
		return -1;
	if (!escalation->why)
		return error_set(err, "the request lacks a reason");
	return commands_find(escalation->run->commands, escalation->request->peer,
			     &escalation->caller, err);
}

/* Folders that the sandbox can write stay in the PATH only if the review is told of one. */
static void find_program(struct escalation *escalation)
{
	const struct plan *plan = escalation->run->plan;
	const struct inspection *inspection = &escalation->inspection;
	bool is_told = inspection->needs_writable_path && !inspection->independent;
	struct strlist *env = &escalation->env;
	const char *search_path = NULL;

	for (char **variable = environ; *variable; variable++) {
		bool is_path = text_starts(*variable, "PATH=");

		if (!plan->confined || (is_path && is_told))
			strlist_add(env, *variable);
		else
			search_path_add_guarded(env, plan, *variable);
		if (is_path)
			search_path = env->items[env->count - 1] + strlen("PATH=");
	}
	escalation->program = program_find(escalation->argv.items[0], search_path, escalation->cwd);
}

/* Says where the input comes from, since `sh` with a pipe is not what it seems. */
static const char *describe_input(int fd)
{
	struct stat status;

	if (isatty(fd))
		return "a terminal";
	if (fstat(fd, &status) == 0 && S_ISCHR(status.st_mode))
		return NULL;
	return "a pipe or file from inside the sandbox, whose content is not shown";
}

void escalation_review(struct escalation *escalation, const struct error *failure,
		       struct verdict *verdict)
{
	struct buf advice = BUF_INIT;
	struct ask_request request = {
		.action = escalation->json,
		.command = &escalation->caller,
		.evidence = escalation->evidence,
		.inspection = &escalation->inspection,
		.justification = escalation->why,
		.failure = failure,
		.tells_agent = true,
		.advice = &advice,
		.caller = &escalation->request->connection,
	};

	jsonx_set_text(request.evidence, "program", escalation->program);
	if (!escalation->payload)
		jsonx_set_text(request.evidence, "stdin", describe_input(escalation->stdio[0]));
	ask_review(escalation->run->ask, &request, verdict);
	if (!verdict_allows(verdict))
		escalation_reply(escalation, ESCALATION_REFUSED, advice.data);
	buf_release(&advice);
}

/* The sandbox has gone on running while the review lasted. */
static int recheck(const struct escalation *escalation, struct error *err)
{
	struct inspector_client *inspector = escalation->run->inspector;
	char *cwd = realpath(escalation->cwd, NULL);
	const bool moved = !text_is(cwd, escalation->cwd);

	free(cwd);
	if (moved)
		return error_set(err, "%s was replaced during the review", escalation->cwd);
	return escalation->plan->lifted
		       ? inspector_client_inspect_lift(inspector, escalation->json,
						       escalation->payload, &escalation->inspection,
						       NULL, err)
		       : inspector_client_recheck(inspector, escalation->json,
						  &escalation->inspection, err);
}

/* A signal that came before the caller was ready to pass it on would end the command instead. */
static int await_caller(const struct escalation *escalation, struct error *err)
{
	notify(escalation, CONTROL_STARTING, 0);
	if (read(escalation->request->connection, &(char){ 0 }, 1) != 1)
		return error_set(err, "the caller has gone");
	return 0;
}

/* The rules hold for all that the command starts in turn. */
static int trap_execs(struct escalation *escalation, struct error *err)
{
	const struct control_options *run = escalation->run;
	struct broker_options broker = { .sandbox = escalation->sandbox,
					 .plan = escalation->plan,
					 .commands = run->commands,
					 .journal = run->journal,
					 .ask = run->unreviewed ? NULL : run->ask };

	escalation->line = text_shell_line(escalation->argv.items);
	broker.exec_trap = escalation->exec_trap = exec_trap_new(&(struct exec_trap_options){
		.sandbox = escalation->sandbox,
		.plan = escalation->plan,
		.launch = &escalation->launch,
		.commands = run->commands,
		.filter = run->filter,
		.inspector = run->inspector,
		.ask = run->ask,
		.lifts = escalation->plan->lifted ? run : NULL,
		.reviewed = escalation->line,
		.step = escalation->caller.step,
		.cancel = &escalation->request->connection,
	});
	broker.guard = escalation->guard =
		control_guard_new(escalation->plan, escalation->sandbox->root, run->inspector);
	/* The inspector gives the results of its one search to the run's guard. */
	if (escalation->guard)
		escalation->guard->search = SEARCH_DONE;
	escalation->broker = broker_start(&broker, err);
	return escalation->broker ? 0 : -1;
}

static int start(struct escalation *escalation, struct error *err)
{
	const struct control_options *run = escalation->run;
	const int *fds = escalation->stdio;
	struct launch *launch = &escalation->launch;

	*launch = (struct launch){
		.argv = escalation->argv.items,
		.program = escalation->program,
		.env = escalation->env.items,
		.stdio = { fds[0], fds[1], fds[2] },
		.session = SESSION_OWN,
		.terminal = -1,
	};
	int rc = await_caller(escalation, err);
	if (rc == 0 && !escalation->plan)
		rc = plan_new_escalated(&escalation->plan, run->plan, escalation->cwd, err);
	if (rc == 0) {
		escalation->plan->trap_changes = run->journal;
		escalation->plan->trap_controls = run->plan->confined;
		escalation->plan->trap_execs =
			run->journal || run->plan->confined || !exec_filter_is_empty(run->filter);
	}
	journal_arm_launch(run->journal, launch);
	if (rc < 0 || attach_relay(escalation, launch, err) < 0 ||
	    (!run->unreviewed && recheck(escalation, err) < 0) ||
	    sandbox_launch(&escalation->sandbox, escalation->plan, launch, err) < 0 ||
	    (escalation->plan->trap_execs && trap_execs(escalation, err) < 0))
		return error_wrap(err, "the command was allowed, but did not run");
	relay_client_order(escalation->relay, RELAY_START);
	return 0;
}

static int follow(struct escalation *escalation, int *status, struct error *err)
{
	struct pollfd watched[] = { { escalation->sandbox->events, POLLIN, 0 },
				    { escalation->request->connection, POLLIN, 0 } };
	bool stopped = false;
	unsigned char signal;

	while (TEMP_FAILURE_RETRY(poll(watched, COUNT_OF(watched), -1)) > 0) {
		if (watched[0].revents) {
			if (sandbox_wait(escalation->sandbox, status, err) < 0)
				return -1;
			if (!WIFSTOPPED(*status))
				return 0;
			if (!stopped)
				relay_client_order(escalation->relay, RELAY_PAUSE);
			stopped = true;
			notify(escalation, CONTROL_STOPPED, WSTOPSIG(*status));
			continue;
		}
		if (read(watched[1].fd, &signal, 1) != 1)
			return error_set(err, "the caller has gone");
		job_signal(escalation->sandbox, escalation->relay, signal);
		if (signal == SIGCONT && stopped) {
			relay_client_order(escalation->relay, RELAY_RESUME);
			stopped = false;
		}
	}
	return error_errno(err, "cannot wait for the command");
}

int escalation_run(struct escalation *escalation, struct error *err)
{
	int status;

	if (start(escalation, err) < 0 || follow(escalation, &status, err) < 0)
		return -1;
	return escalation_reply(escalation, job_exit_status(status), NULL);
}

/* A read needs nothing from outside, where a swapped link could lead anywhere. */
static bool stays_inside(const struct inspection *inspection, const struct verdict *verdict)
{
	return verdict->decider == DECIDER_ROUTINE ||
	       (inspection->only_reads && inspection->regular && inspection->independent);
}

static int carry_out(struct escalation *escalation, struct error *err)
{
	bool is_reviewed = !escalation->run->unreviewed;
	struct verdict verdict;

	if (is_reviewed &&
	    inspector_client_inspect(escalation->run->inspector, escalation->json, NULL,
				     PLACE_ESCALATED, &escalation->inspection, err) < 0) {
		escalation_review(escalation, err, &verdict);
		return 0;
	}
	find_program(escalation);
	if (!escalation->program)
		return escalation_reply(escalation, ESCALATION_NOT_FOUND,
					"approvd: the command was not found outside");
	if (is_reviewed) {
		escalation_review(escalation, NULL, &verdict);
		if (!verdict_allows(&verdict))
			return 0;
		if (stays_inside(&escalation->inspection, &verdict))
			return escalation_reply_inside(escalation, NULL);
	}
	return escalation_run(escalation, err);
}

int escalation_handle(struct control_request *request, struct error *err)
{
	struct escalation escalation;

	escalation_init(&escalation, request);
	int rc = parse(&escalation, err) < 0 ? -1 : carry_out(&escalation, err);
	escalation_release(&escalation);
	return rc;
}

void escalation_init(struct escalation *escalation, struct control_request *request)
{
	*escalation = (struct escalation){ request->run, request, .evidence = json_object(),
					   .input_review = -1 };
	memcpy(escalation->stdio, request->message.fds, sizeof(escalation->stdio));
}

void escalation_release(struct escalation *escalation)
{
	if (escalation->sandbox)
		sandbox_kill(escalation->sandbox);
	broker_free(escalation->broker);
	control_guard_free(escalation->guard);
	exec_trap_free(escalation->exec_trap);
	free(escalation->line);
	sandbox_free(escalation->sandbox);
	relay_client_free(escalation->relay);
	worker_stop(&escalation->input_reviewer);
	fd_close(escalation->input_review);
	plan_free(escalation->plan);
	free(escalation->program);
	inspection_release(&escalation->inspection);
	strlist_release(&escalation->env);
	strlist_release(&escalation->argv);
	json_decref(escalation->json);
	json_decref(escalation->evidence);
	command_release(&escalation->caller);
}
