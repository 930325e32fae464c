/* The life of one run: set up, launch, stand in for the command, end everything, and sum up. */
#include "sandbox/cli/run/run_start.h"

#include "sandbox/asker/asker.h"
#include "sandbox/cli/run/control_report.h"
#include "sandbox/cli/run/endpoint_rules.h"
#include "sandbox/cli/run/run_journal.h"
#include "sandbox/cli/run/run_network.h"
#include "sandbox/cli/run/signals.h"
#include "sandbox/cli/start_agent.h"
#include "sandbox/plan/dotfiles.h"
#include "sandbox/supervisor/ask/ask.h"
#include "sandbox/supervisor/broker/broker.h"
#include "sandbox/supervisor/command.h"
#include "sandbox/supervisor/exec/exec_trap.h"
#include "sandbox/supervisor/job.h"
#include "sandbox/supervisor/terminal.h"

enum { EXIT_STOPPED = 77 }; /* refusals stopped the run */

/* Otherwise a descriptor of ours would take the place, and be handed to the command. */
static int open_missing_stdio(struct error *err)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
			return error_errno(err, "cannot open /dev/null");
	return 0;
}

static int print_plan(const struct run_setup *setup, struct error *err)
{
	if (dotfiles_cover(setup->plan, true, err) < 0)
		return error_report(err);
	json_t *description = plan_describe(setup->plan, setup->agent->argv.items);

	json_object_set_new(description, "enforcement", sandbox_describe(setup->plan));
	jsonx_output(description);
	return fflush(stdout) == 0 ? 0 : EXIT_ERROR;
}

static void pass_signal(struct run *run)
{
	bool from_terminal = false;
	int signal = signals_read(run->signals, &from_terminal);

	if (signal == SIGIO) {
		if (run->setup.ca_files.is_held)
			run_network_fill(run->network, &run->setup.ca_files);
		return;
	}
	run->told_to_stop |= signal == SIGTSTP;
	if (signal && exec_trap_holds_launch(run->exec_trap))
		kill(run->sandbox->command, signal);
	else if (signal && !(from_terminal && run->launch.session == SESSION_SHARED))
		job_signal(run->sandbox, run->relay, signal);
}

/* The shell watches this process, so it stops when the command does. */
static void stop_with_command(struct run *run, int signal)
{
	sigset_t pending;

	if ((run->launch.session == SESSION_OWN && !run->told_to_stop) ||
	    !job_is_stopped(run->sandbox))
		return;
	run->told_to_stop = false;
	relay_client_order(run->relay, RELAY_PAUSE);
	signals_stop_like(signal, run->relay);
	/* In our process group, fg has continued it too, and a new Ctrl-Z may have stopped it. */
	if (run->launch.session != SESSION_SHARED ||
	    (job_is_stopped(run->sandbox) && sigpending(&pending) == 0 &&
	     !sigismember(&pending, SIGTSTP)))
		job_signal(run->sandbox, run->relay, SIGCONT);
	/* Keys come only now, since SIGCONT discards a stop signal that is pending. */
	relay_client_order(run->relay, RELAY_RESUME);
}

/* Most commands use neither the proxy nor the control socket, so these wait for a caller. */
static int start_listening(struct run *run, struct error *err)
{
	if (run->network && run_network_start(run->network, run->sandbox, err) < 0)
		return -1;
	run->control = control_start(&run->serving, err);
	return run->control ? 0 : -1;
}

/* Returns once nothing inside is alive. */
static int follow(struct run *run, int *status, struct error *err)
{
	enum { COMMAND, SIGNALS, REFUSALS, ASKER, PROXY, CONTROL };
	struct pollfd watched[] = {
		[COMMAND] = { run->sandbox->events, POLLIN, 0 },
		[SIGNALS] = { run->signals, POLLIN, 0 },
		[REFUSALS] = { ask_stop_fd(run->ask), POLLIN, 0 },
		[ASKER] = { run->asker.socket, 0, 0 },
		[PROXY] = { run_network_listener(run->network, run->sandbox), POLLIN, 0 },
		[CONTROL] = { run->sandbox->control, POLLIN, 0 },
	};

	while (TEMP_FAILURE_RETRY(poll(watched, COUNT_OF(watched), -1)) > 0) {
		if (watched[REFUSALS].revents || watched[ASKER].revents) {
			sandbox_kill(run->sandbox);
			watched[REFUSALS].fd = watched[ASKER].fd = -1;
		}
		if (watched[PROXY].revents || watched[CONTROL].revents) {
			if (start_listening(run, err) < 0)
				return -1;
			watched[PROXY].fd = watched[CONTROL].fd = -1;
		}
		if (watched[SIGNALS].revents)
			pass_signal(run);
		if (!watched[COMMAND].revents)
			continue;
		if (sandbox_wait(run->sandbox, status, err) < 0)
			return -1;
		if (!WIFSTOPPED(*status))
			return 0;
		stop_with_command(run, WSTOPSIG(*status));
	}
	return error_errno(err, "cannot wait for the command");
}

/* The sandbox ends before its held calls are let go, and the terminal outlasts all who print. */
static void stop_everything(struct run *run, struct control_report *controls)
{
	if (run->sandbox)
		sandbox_kill(run->sandbox);
	if (run->guard)
		control_report_ask(controls, run->guard);
	if (run->ask) {
		ask_close(run->ask);
		helper_stop(run->inspector.helper);
	}
	control_free(run->control);
	broker_free(run->broker);
	if (run->sandbox && (run->guard || !run->setup.plan->trap_controls))
		control_report_make(controls, run->setup.plan, run->guard, run->journal);
	control_guard_free(run->guard);
	exec_trap_free(run->exec_trap);
	run_network_free(run->network);
	endpoint_rules_free(run->endpoint_rules);
	commands_free(run->commands);
	start_agent_release(&run->launches);
	inspector_client_release(&run->inspector);
	sandbox_free(run->sandbox);
	helper_free(run->scanner);
	strlist_release(&run->argv);
	input_release(&run->input);
	relay_client_free(run->relay);
}

static int finish(struct run *run, int wait_status)
{
	const struct agent *agent = run->setup.agent;

	if (agent->wrapped && !run->launches.any && !run->own->heard)
		terminal_say(run->terminal,
			     "never saw %s start; a copy of it under another name gets no hook",
			     agent->name);
	return job_exit_status(wait_status);
}

/* With no asker, nothing was refused. Returns the status, which refusals may change. */
static int print_summary(struct run *run, bool all, int status)
{
	struct message message = { .kind = ASKER_SUMMARY };

	if (!all && !run->asker.pid)
		return status;
	message_add_int(&message, all);
	(void)!asker_client_call(&run->asker, &message, ERROR_IGNORED);
	const bool stopped_run = message_take_flag(&message);
	const bool stopped_launch = message_take_flag(&message);
	for (const char *line; (line = message_take_text(&message));)
		terminal_say(NULL, "%s", line);
	message_release(&message);
	/* A wrapper passes on the death of a launch that was stopped. */
	return stopped_run || (status && stopped_launch) ? EXIT_STOPPED : status;
}

int run_execute(const struct run_request *request, struct error *err)
{
	struct run run = { .request = request, .input = INPUT_INIT, .signals = -1 };
	struct control_report controls = { .started_ms = clock_wall_ms() };
	int status = 0;

	if (open_missing_stdio(err) < 0 || asker_client_init(&run.asker, err) < 0)
		return -1;
	run.terminal = terminal_new();
	int rc = run_setup_init(&run.setup, request, run.terminal, err);
	if (rc == 0 && request->dry_run)
		status = print_plan(&run.setup, err);
	else if (rc == 0 && (rc = run_start(&run, err)) == 0 &&
		 (rc = follow(&run, &status, err)) == 0)
		status = finish(&run, status);
	stop_everything(&run, &controls);
	if (run.ask && (!request->source->trial || request->log_denials))
		status = print_summary(&run, request->log_denials && rc == 0, status);
	run_journal_mask(run.journal, &run.asker);
	const bool lost_asker = asker_client_release(&run.asker, err) < 0;
	terminal_free(run.terminal, lost_asker);
	run_journal_end(run.journal, &run.setup, rc < 0 || lost_asker ? EXIT_ERROR : status);
	control_report_finish(&controls);
	helper_free(run.reviewer_finder);
	ask_free(run.ask);
	running_agent_drop(run.own);
	run_setup_release(&run.setup);
	return rc < 0 || lost_asker ? -1 : status;
}
