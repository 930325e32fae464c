#include "sandbox/cli/run/run.h"

#include "policy/base/confine.h"
#include "sandbox/agents/agent.h"
#include "sandbox/cli/run/piped_input.h"
#include "sandbox/cli/run/services.h"
#include "sandbox/cli/run/signals.h"
#include "sandbox/supervisor/ask/ask.h"
#include "sandbox/supervisor/inspector_client.h"
#include "sandbox/supervisor/job.h"
#include "sandbox/supervisor/terminal/terminal.h"
#include "sandbox/supervisor/user_input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

struct run {
	const struct run_request *request;
	struct run_setup setup;
	struct terminal *terminal; /* or NULL */
	struct pty_relay *relay;   /* the terminal's, or NULL */
	struct user_input *user_input;
	struct inspector_client inspector;
	struct ask *ask;
	struct piped_input *piped;
	struct services services;
	struct launch launch;
	struct sandbox *sandbox;
	int signals;
	bool told_to_stop;
};

/* Otherwise a descriptor of ours would take the place, and be handed to the command. */
static int open_missing_stdio(struct error *err)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
			return error_errno(err, "cannot open /dev/null");
	return 0;
}

static int print_plan(const struct run_setup *setup)
{
	json_t *description = plan_describe(setup->plan, setup->agent->argv.items);

	json_object_set_new(description, "enforcement", sandbox_describe(setup->plan));
	doc_print(stdout, description);
	json_decref(description);
	return fflush(stdout) == 0 ? 0 : EXIT_ERROR;
}

static int prepare_asking(struct run *run, struct error *err)
{
	const struct run_setup *setup = &run->setup;
	struct ask_options options = {
		.config = setup->config,
		.inspector = &run->inspector,
		.plan = setup->plan,
		.client = setup->client,
		.asking = setup->asking,
		.terminal = run->terminal,
		.agent = setup->agent->name,
		.goal = run->request->goal,
		.unattended = setup->agent->unattended,
	};

	run->inspector = (struct inspector_client){ .plan = setup->plan,
						    .config = setup->config,
						    .has_agent = setup->agent->name,
						    .unattended = setup->agent->unattended };
	inspector_client_init(&run->inspector, run->terminal);
	run->user_input = user_input_new();
	for (char *const *word = run->request->argv + 1; *word; word++)
		user_input_add_argument(run->user_input, *word);
	if (setup->agent->prompt)
		user_input_add_argument(run->user_input, setup->agent->prompt);
	run->ask = ask_new(&options, err);
	if (!run->ask)
		return -1;
	run->services = (struct services){
		.setup = setup,
		.ask = run->ask,
		.inspector = &run->inspector,
		.terminal = run->terminal,
		.user_input = run->user_input,
		.log_denials = run->request->log_denials,
	};
	return services_init(&run->services, err);
}

static bool has_controlling_terminal(void)
{
	int fd = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	return fd >= 0 && close(fd) == 0;
}

/*
 * The relay keeps the command off the terminal during a question, and sees what the user tells an
 * agent. Where neither is needed, or other commands use the keyboard too, the terminal is shared.
 */
static int choose_session(struct run *run, struct error *err)
{
	const struct agent *agent = run->setup.agent;
	struct launch *launch = &run->launch;
	bool may_ask = run->setup.asking != ASK_NOBODY;

	launch->session = has_controlling_terminal() ? SESSION_SHARED : SESSION_OWN;
	if (!run->terminal ||
	    (agent->unattended && !(may_ask && terminal_suits_relay(launch->stdio))))
		return 0;
	if (terminal_interpose(run->terminal, agent->name ? run->user_input : NULL, launch->stdio,
			       err))
		return -1;
	run->terminal->full_screen = !agent->unattended;
	run->relay = run->terminal->relay;
	launch->session = SESSION_TERMINAL;
	launch->terminal = pty_relay_inner(run->relay);
	return 0;
}

/* A copy of a pipe here would keep its other end from seeing the command close it. */
static void let_go_of_stdio(const struct run *run)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (null < 0)
		return;
	if (!run->piped)
		dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	close(null);
}

static int start(struct run *run, struct error *err)
{
	const struct run_setup *setup = &run->setup;
	bool wanted_traps = setup->plan->trap_writes;

	run->launch = (struct launch){
		.argv = setup->agent->argv.items,
		.env = setup->env.items,
		.stdio = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO },
		.terminal = -1,
		.ignored_signals = signals_ignored(),
	};
	run->signals = signals_catch(err);
	if (run->signals < 0 || prepare_asking(run, err) < 0 || choose_session(run, err) < 0)
		return -1;
	for (size_t i = 0; i < setup->notes.count; i++)
		terminal_say(NULL, "%s", setup->notes.items[i]);
	if (setup->agent->reads_stdin && !isatty(STDIN_FILENO) &&
	    !(run->piped = piped_input_new(run->user_input, &run->launch.stdio[0], err)))
		return -1;
	if (sandbox_launch(&run->sandbox, setup->plan, &run->launch, err) < 0)
		return -1;
	/* Not before: an undumpable child could not write its own map of user ids. */
	confine_memory();
	let_go_of_stdio(run);
	if (wanted_traps && !setup->plan->trap_writes)
		terminal_say(NULL,
			     "another program holds the only seccomp listener, so writes outside "
			     "the boundary cannot be held for review and will fail");
	run->inspector.sandbox = run->sandbox;
	run->services.sandbox = run->sandbox;
	if ((run->relay && pty_relay_start(run->relay, err) < 0) ||
	    (run->piped && piped_input_start(run->piped, err) < 0))
		return -1;
	return services_start(&run->services, err);
}

static void pass_signal(struct run *run)
{
	bool from_terminal = false;
	int signal = signals_read(run->signals, &from_terminal);

	run->told_to_stop |= signal == SIGTSTP;
	if (signal && !(from_terminal && run->launch.session == SESSION_SHARED))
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
	pty_relay_pause(run->relay);
	signals_stop_like(signal, run->relay);
	/* In our own process group, fg has continued it too, and a new Ctrl-Z may have stopped it.
	 */
	if (run->launch.session != SESSION_SHARED ||
	    (job_is_stopped(run->sandbox) && sigpending(&pending) == 0 &&
	     !sigismember(&pending, SIGTSTP)))
		job_signal(run->sandbox, run->relay, SIGCONT);
	/* Keys come only now, since SIGCONT discards a stop signal that is pending. */
	pty_relay_resume(run->relay);
}

/* Returns once nothing inside is alive. */
static int follow(struct run *run, int *status, struct error *err)
{
	enum { COMMAND, SIGNALS, REFUSALS, PROXY, CONTROL };
	struct pollfd watched[] = {
		[COMMAND] = { run->sandbox->events, POLLIN, 0 },
		[SIGNALS] = { run->signals, POLLIN, 0 },
		[REFUSALS] = { ask_stop_fd(run->ask), POLLIN, 0 },
		[PROXY] = { run->sandbox->proxy, POLLIN, 0 },
		[CONTROL] = { run->sandbox->control, POLLIN, 0 },
	};

	while (TEMP_FAILURE_RETRY(poll(watched, COUNT_OF(watched), -1)) > 0) {
		if (watched[REFUSALS].revents) {
			sandbox_kill(run->sandbox);
			watched[REFUSALS].fd = -1;
		}
		if (watched[PROXY].revents || watched[CONTROL].revents) {
			if (services_listen(&run->services, err) < 0)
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
static void wind_down(struct run *run)
{
	if (run->sandbox)
		sandbox_kill(run->sandbox);
	if (run->ask) {
		ask_close(run->ask);
		helper_stop(run->inspector.helper);
	}
	services_release(&run->services);
	inspector_client_release(&run->inspector);
	sandbox_free(run->sandbox);
	piped_input_free(run->piped);
	terminal_free(run->terminal);
}

int run_execute(const struct run_request *request)
{
	struct run run = { .request = request, .signals = -1 };
	struct error err;
	int status = 0, rc = open_missing_stdio(&err);

	run.terminal = terminal_new();
	if (rc == 0)
		rc = run_setup_init(&run.setup, request, run.terminal, &err);
	if (rc == 0 && request->dry_run)
		status = print_plan(&run.setup);
	else if (rc == 0 && (rc = start(&run, &err)) == 0 &&
		 (rc = follow(&run, &status, &err)) == 0)
		status = ask_has_stopped(run.ask) ? EXIT_STOPPED : job_exit_status(status);
	wind_down(&run);
	if (run.ask && (!request->source.trial || request->log_denials))
		ask_summarise(run.ask, request->log_denials && rc == 0);
	ask_free(run.ask);
	user_input_free(run.user_input);
	run_setup_release(&run.setup);
	return rc < 0 ? error_report(&err) : status;
}
