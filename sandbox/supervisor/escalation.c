#include "sandbox/supervisor/escalation.h"

#include "policy/base/mem.h"
#include "policy/base/program.h"
#include "policy/base/text.h"
#include "sandbox/inspector/evidence/escalation_check.h"
#include "sandbox/supervisor/ask/record_build.h"
#include "sandbox/supervisor/command.h"
#include "sandbox/supervisor/escalation_pty.h"
#include "sandbox/supervisor/job.h"
#include "sandbox/supervisor/terminal/relay.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHELL "/bin/bash"

struct escalation {
	const struct escalation_services *services;
	const struct control_request *request;
	struct command caller;
	json_t *json;
	struct action action;
	struct strlist argv;
	struct footing footing;
	struct strlist env;
	char *program;
	json_t *evidence;
	struct escalation_pty pty;
	struct plan *plan;
	struct sandbox *sandbox;
};

static const struct field fields[] = {
	{ "why", FIELD_TEXT, true },
	{ "command", FIELD_COMMAND, true },
	{ "cwd", FIELD_PATH, true },
	{ 0 },
};

static json_t *ended(int status, const char *advice)
{
	json_t *reply = json_object();

	doc_set_int(reply, "status", status);
	doc_set_text(reply, "advice", advice);
	return reply;
}

static int parse(struct escalation *escalation, struct error *err)
{
	const struct control_request *request = escalation->request;
	const struct action *action = &escalation->action;
	char *cwd;

	if (request->fd_count != 3)
		return error_set(err, "the request lacks stdin, stdout and stderr");
	if (field_check_all(request->body, "", fields, err) < 0 ||
	    commands_find(escalation->services->commands, request->peer, &escalation->caller, err) <
		    0)
		return -1;
	cwd = realpath(doc_get_text(request->body, "cwd"), NULL);
	if (!cwd)
		return error_errno(err, "the working folder cannot be used outside");
	escalation->json =
		json_pack("{ss sO so}", "kind", "command", "command",
			  json_object_get(request->body, "command"), "cwd", doc_text(cwd));
	free(cwd);
	if (action_parse(&escalation->action, escalation->json, err) < 0)
		return -1;
	if (action->shell)
		strlist_add_all(&escalation->argv,
				(char *[]){ SHELL, "-c", (char *)action->shell, NULL });
	else
		doc_add_texts(&escalation->argv, action->argv);
	footing_init(&escalation->footing, action, escalation->services->plan,
		     escalation->services->config);
	footing_environment(&escalation->footing, &escalation->env);
	return 0;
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

static void review(struct escalation *escalation, struct verdict *verdict)
{
	struct ask_request request = {
		.action = escalation->json,
		.command = &escalation->caller,
		.evidence = json_object(),
		.justification = doc_get_text(escalation->request->body, "why"),
		.doubt = escalation->footing.doubt,
		.tells_agent = true,
		.caller = escalation->request->connection,
		.sent_evidence = &escalation->evidence,
	};

	doc_set_text(request.evidence, "program", escalation->program);
	doc_set_text(request.evidence, "stdin", describe_input(escalation->request->fds[0]));
	ask_review(escalation->services->ask, &request, verdict);
	json_decref(request.evidence);
}

/* The sandbox has gone on running while the review lasted. */
static int recheck(const struct escalation *escalation, struct error *err)
{
	const struct escalation_services *services = escalation->services;
	json_t *workspace = doc_texts(services->plan->workspace.items);
	struct evidence_view view = docket_view(services->plan, services->config, workspace);
	char *cwd = realpath(escalation->action.cwd, NULL);
	int rc;

	/* Unlike a fault on the disk, the doubt does not excuse one that has come since. */
	if (text_is(doc_get_text(escalation->evidence, "irregular"), escalation->footing.doubt))
		json_object_del(escalation->evidence, "irregular");
	if (text_is(cwd, escalation->action.cwd))
		rc = evidence_recheck(&escalation->action, escalation->evidence, &view, err);
	else
		rc = error_set(err, "%s was replaced during the review", escalation->action.cwd);
	free(cwd);
	json_decref(workspace);
	return rc;
}

/* A signal that came before the caller was ready to pass it on would end the command instead. */
static int await_caller(const struct control_request *request, struct error *err)
{
	control_notify(request, json_pack("{sb}", "starting", true));
	return read(request->connection, &(char){ 0 }, 1) == 1
		       ? 0
		       : error_set(err, "the caller has gone");
}

static int start(struct escalation *escalation, struct error *err)
{
	const struct escalation_services *services = escalation->services;
	const int *fds = escalation->request->fds;
	struct launch launch = {
		.argv = escalation->argv.items,
		.program = escalation->program,
		.env = escalation->env.items,
		.stdio = { fds[0], fds[1], fds[2] },
		.session = SESSION_OWN,
		.terminal = -1,
	};

	escalation->pty = (struct escalation_pty){
		.ask = services->unreviewed ? NULL : services->ask,
		.command = json_object_get(escalation->json, "command"),
		.caller = escalation->request->connection,
	};
	if (await_caller(escalation->request, err) < 0 ||
	    plan_new_escalated(&escalation->plan, services->plan, escalation->action.cwd, err) <
		    0 ||
	    escalation_pty_attach(&escalation->pty, services->terminal, &launch, err) < 0 ||
	    (!services->unreviewed && recheck(escalation, err) < 0) ||
	    sandbox_launch(&escalation->sandbox, escalation->plan, &launch, err) < 0)
		return error_wrap(err, "the command was allowed, but did not run");
	return escalation->pty.relay ? relay_start(escalation->pty.relay, err) : 0;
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
				relay_pause(escalation->pty.relay);
			stopped = true;
			control_notify(escalation->request,
				       json_pack("{si}", "stopped", WSTOPSIG(*status)));
			continue;
		}
		if (read(watched[1].fd, &signal, 1) != 1)
			return error_set(err, "the caller has gone");
		if (signal == SIGCONT && stopped) {
			relay_resume(escalation->pty.relay);
			stopped = false;
		}
		job_signal(escalation->sandbox, escalation->pty.relay, signal);
	}
	return error_errno(err, "cannot wait for the command");
}

static json_t *refuse(const struct verdict *verdict)
{
	struct buf advice = BUF_INIT;
	json_t *reply;

	verdict_advise(verdict, &advice);
	reply = ended(ESCALATION_REFUSED, advice.data);
	buf_release(&advice);
	return reply;
}

/* A read needs nothing from outside, where a swapped link could lead anywhere. */
static bool stays_inside(const struct escalation *escalation, const struct verdict *verdict)
{
	return verdict->decider == DECIDER_ROUTINE ||
	       (escalation->footing.only_reads &&
		!json_object_get(escalation->evidence, "irregular"));
}

static json_t *carry_out(struct escalation *escalation, struct error *err)
{
	struct verdict verdict;
	int status;

	escalation->program = program_find(escalation->argv.items[0],
					   escalation->footing.search_path, escalation->action.cwd);
	if (!escalation->program)
		return ended(ESCALATION_NOT_FOUND, "approvd: the command was not found outside");
	if (!escalation->services->unreviewed) {
		review(escalation, &verdict);
		if (!verdict_allows(&verdict))
			return refuse(&verdict);
		if (stays_inside(escalation, &verdict))
			return json_pack("{so}", "inside", doc_texts(escalation->argv.items));
	}
	if (start(escalation, err) < 0 || follow(escalation, &status, err) < 0)
		return NULL;
	return ended(job_exit_status(status), NULL);
}

json_t *escalation_handle(void *services, const struct control_request *request, struct error *err)
{
	struct escalation escalation = { .services = services, .request = request };
	json_t *reply = parse(&escalation, err) < 0 ? NULL : carry_out(&escalation, err);

	sandbox_free(escalation.sandbox);
	relay_free(escalation.pty.relay);
	plan_free(escalation.plan);
	json_decref(escalation.evidence);
	free(escalation.program);
	footing_release(&escalation.footing);
	strlist_release(&escalation.env);
	strlist_release(&escalation.argv);
	json_decref(escalation.json);
	command_release(&escalation.caller);
	return reply;
}
