/* The life of one run: set up, launch, stand in for the command, end everything, and sum up. */
#include "sandbox/cli/run/run.h"
#include "policy/base/confine.h"
#include "policy/known/lifted_programs.h"
#include "sandbox/asker/asker.h"
#include "sandbox/backend/sandbox.h"
#include "sandbox/cli/local_reviewer.h"
#include "sandbox/cli/record_common.h"
#include "sandbox/cli/reviewer_finder.h"
#include "sandbox/cli/run/control_report.h"
#include "sandbox/cli/run/endpoint_rules.h"
#include "sandbox/cli/run/input.h"
#include "sandbox/cli/run/run_journal.h"
#include "sandbox/cli/run/run_network.h"
#include "sandbox/cli/run/signals.h"
#include "sandbox/cli/start_agent.h"
#include "sandbox/inspector/inspector.h"
#include "sandbox/plan/dotfiles.h"
#include "sandbox/supervisor/ask/ask.h"
#include "sandbox/supervisor/broker/broker.h"
#include "sandbox/supervisor/command.h"
#include "sandbox/supervisor/control.h"
#include "sandbox/supervisor/exec/exec_trap.h"
#include "sandbox/supervisor/inspector_client.h"
#include "sandbox/supervisor/job.h"
#include "sandbox/supervisor/scanner_client.h"
#include "sandbox/supervisor/terminal.h"

#include <sys/resource.h>

enum {
	EXIT_STOPPED = 77, /* refusals stopped the run */
	WANTED_DESCRIPTORS = 24576,
};

struct run {
	const struct run_request *request;
	struct run_setup setup;
	struct terminal *terminal;  /* or NULL */
	struct relay_client *relay; /* the terminal's, or NULL */
	struct asker_client asker;
	bool has_named_dotfiles; /* to the asker */
	struct inspector_client inspector;
	struct endpoint_rules *endpoint_rules; /* or NULL */
	struct journal *journal;               /* or NULL, for a trial */
	struct ask *ask;
	struct input input;
	struct launch launch;
	struct sandbox *sandbox;
	int signals;
	bool wanted_traps; /* before the plan was fitted to the host */
	bool told_to_stop;

	/* What answers the running sandbox. */
	struct running_agent *own;
	struct agent_launches launches;
	struct commands *commands;
	struct exec_trap *exec_trap;
	struct control_guard *guard;
	struct broker *broker;
	struct helper *reviewer_finder;
	struct helper *scanner;
	struct run_network *network;
	struct control_options serving;
	struct control *control;
	struct strlist argv; /* if the command is not launched as it is */
};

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

/* Before signals are caught, so that Ctrl-C ends a wait for the endpoint. */
static int prepare_rules(struct run *run, struct error *err)
{
	const struct run_setup *setup = &run->setup;
	const struct endpoint_rules_options options = { .client = setup->client,
							.inspector = &run->inspector,
							.filter = setup->filter,
							.terminal = run->terminal };

	inspector_env_build(&run->inspector.env, setup->plan);
	inspector_client_init(&run->inspector, run->terminal);
	if (!setup->client || !setup->config->endpoint)
		return 0;
	run->endpoint_rules = endpoint_rules_new(&options, err);
	/* Even with no sandbox and no rule yet, since one may be added. */
	setup->plan->trap_execs |= endpoint_rules_policy(run->endpoint_rules) != NULL;
	return run->endpoint_rules ? 0 : -1;
}

static void describe_to_asker(struct run *run, const char *thread)
{
	const struct run_setup *setup = &run->setup;
	json_t *common = record_common_new(setup->config, setup->plan, setup->asking, thread);
	const struct asker_setup facts = {
		.config = setup->config,
		.plan = setup->plan,
		.asking = setup->asking,
		.is_trial = !setup->client,
		.policy = endpoint_rules_policy(run->endpoint_rules),
		.common = common,
		.goal = run->request->goal,
		.argv = run->request->agent.argv,
		.prompt = setup->agent->prompt,
		.agent = setup->agent->name,
		.attended = !setup->agent->unattended,
	};

	asker_setup_add(&run->asker.setup, &facts);
	if (run->terminal)
		run->asker.setup.fds[run->asker.setup.fd_count++] = run->terminal->fd;
	json_decref(common);
}

static int prepare_asking(struct run *run, struct error *err)
{
	const struct run_setup *setup = &run->setup;
	struct ask_options options = {
		.config = setup->config,
		.inspector = &run->inspector,
		.asker = &run->asker,
		.reviewer =
			reviewer_finder_new(local_reviewer_socket(setup->client), run->terminal),
		.terminal = run->terminal,
		.is_unhooked = setup->agent->name && !setup->agent->has_hook,
	};
	char thread[25];

	run->reviewer_finder = options.reviewer;
	hash_random(thread, sizeof(thread));
	options.journal = run->journal = run_journal_new(setup, run->request, thread);
	journal_arm_launch(run->journal, &run->launch);
	run->own = running_agent_new(setup->agent->own_name, setup->agent->has_hook);
	strlist_add_all(&run->own->hook_lines, setup->agent->hook_lines.items);
	describe_to_asker(run, thread);
	run->ask = ask_new(&options, err);
	return run->ask ? 0 : -1;
}

/* Made before the launch, so that a fault in the settings keeps the command from starting. */
static int prepare_network(struct run *run, struct error *err)
{
	const struct run_setup *setup = &run->setup;
	const struct agent *agent = setup->agent;
	const struct commands_options commands = { run->own, &agent->own_shells, agent->hooks,
						   agent->has_hook && run->relay ? &run->asker
										 : NULL,
						   run->journal };
	struct network network = {
		.policy = setup->policy,
		.plan = setup->plan,
		.ask = run->ask,
		.commands = commands_new(&commands),
		.inspector = &run->inspector,
		.terminal = run->terminal,
		.agent_hosts = &setup->agent->hosts,
		.agent_ports = &setup->agent->preset.ports,
	};

	run->commands = network.commands;
	if (!setup->plan->confined)
		return 0;
	run->network = run_network_new(&network, setup, err);
	return run->network ? 0 : -1;
}

static void prepare_meanwhile(void *arg)
{
	struct run *run = arg;

	start_agent_list(&run->launches, run->setup.agent);
	if (run->network)
		run_network_make_ca_files(run->network, &run->setup.ca_files);
}

static bool has_controlling_terminal(void)
{
	int fd = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	return fd >= 0 && close(fd) == 0;
}

static void add_dotfiles(struct message *message, const struct plan *plan)
{
	for (size_t i = 0; i < plan->entry_count; i++)
		if (plan->entries[i].dotfile && plan->entries[i].source)
			message_add_text(message, plan->entries[i].path);
}

/* A relay or an agent's input starts the asker before the launch would have found them. */
static int name_dotfiles(struct run *run, struct error *err)
{
	if (run->has_named_dotfiles)
		return 0;
	run->has_named_dotfiles = true;
	if (dotfiles_cover(run->setup.plan, true, err) < 0)
		return -1;
	add_dotfiles(&run->asker.setup, run->setup.plan);
	return 0;
}

/*
 * The relay keeps the command off the terminal during a question, and sees what the user tells an
 * agent. Where neither is needed, or other commands use the keyboard too, the terminal is shared.
 */
static int choose_session(struct run *run, struct error *err)
{
	const struct agent *agent = run->setup.agent;
	struct launch *launch = &run->launch;
	bool needs_keys = run->setup.asking != ASK_NOBODY || agent->wrapped;

	launch->session = has_controlling_terminal() ? SESSION_SHARED : SESSION_OWN;
	if (!run->terminal ||
	    (agent->unattended && !(needs_keys && terminal_suits_relay(launch->stdio))))
		return 0;
	if (name_dotfiles(run, err) < 0)
		return -1;
	run->relay = relay_client_new(&run->asker, agent->name ? RELAY_OF_AGENT : RELAY_OF_RUN,
				      run->terminal->fd, -1, err);
	if (!run->relay)
		return -1;
	run->terminal->relay = run->relay;
	launch->session = SESSION_TERMINAL;
	launch->terminal = run->relay->inner;
	for (size_t i = 0; i < COUNT_OF(launch->stdio); i++)
		if (run->terminal->holds[i])
			launch->stdio[i] = launch->terminal;
	return 0;
}

/* A copy of a pipe here would keep its other end from seeing the command close it. */
static void drop_stdio(const struct run *run)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (null < 0)
		return;
	if (run->input.pipe[0] < 0)
		dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	close(null);
}

/* A trial shows what the boundary does. */
static bool run_lifts(const struct run *run)
{
	return run->setup.plan->confined && run->setup.client;
}

/* The launch's own exec cannot be redirected, so a program that may be lifted gets a second. */
static char *const *launched_argv(struct run *run)
{
	char *const *argv = run->setup.agent->argv.items;

	if (!run_lifts(run) || !lifted_program_find(path_name(argv[0])) || strchr(argv[0], '='))
		return argv;
	strlist_add(&run->argv, "/usr/bin/env");
	strlist_add_all(&run->argv, argv);
	return run->argv.items;
}

static void describe_serving(struct run *run)
{
	const struct run_setup *setup = &run->setup;

	run->serving = (struct control_options){
		.listener = run->sandbox->control,
		.ancestor = run->sandbox->init,
		.plan = setup->plan,
		.inspector = &run->inspector,
		.ask = run->ask,
		.commands = run->commands,
		.filter = setup->filter,
		.journal = setup->plan->trap_changes ? run->journal : NULL,
		.asker = &run->asker,
		.network = run_network_served(run->network),
		.terminal = run->terminal,
		.has_hook = setup->agent->has_hook,
		.unreviewed = config_is_unchecked(setup->config) && !setup->plan->confined,
	};
}

static int start_broker(struct run *run, struct error *err)
{
	const bool as_given = strlist_has(&run->request->agent.names, "generic");

	run->launches.sandbox = run->sandbox;
	start_agent_prepare(&run->launches, run->setup.agent);
	run->serving.stand_in = run->launches.starter;
	run->exec_trap = exec_trap_new(&(struct exec_trap_options){
		.sandbox = run->sandbox,
		.plan = run->setup.plan,
		.launch = &run->launch,
		.commands = run->commands,
		.filter = run->setup.filter,
		.inspector = &run->inspector,
		.ask = run->ask,
		.terminal = run->terminal,
		.own = run->own,
		.launches = as_given ? NULL : &run->launches,
		.lifts = run_lifts(run) ? &run->serving : NULL,
	});
	run->guard = control_guard_new(run->setup.plan, run->sandbox->root, &run->inspector);
	struct broker_options options = {
		.guard = run->guard,
		.sandbox = run->sandbox,
		.plan = run->setup.plan,
		.commands = run->commands,
		.exec_trap = run->exec_trap,
		.journal = run->setup.plan->trap_changes ? run->journal : NULL,
		.ask = run->setup.asking == ASK_NOBODY ? NULL : run->ask,
		.denial_log = run->request->log_denials ? run->ask : NULL,
	};

	run->broker = broker_start(&options, err);
	return run->broker ? 0 : -1;
}

/* After the launch, so that the command keeps the user's limit. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur >= WANTED_DESCRIPTORS)
		return;
	limit.rlim_cur = limit.rlim_max < WANTED_DESCRIPTORS ? limit.rlim_max : WANTED_DESCRIPTORS;
	setrlimit(RLIMIT_NOFILE, &limit);
}

/* Until this, what the command asks for waits. */
static int serve_sandbox(struct run *run, struct error *err)
{
	const struct plan *plan = run->setup.plan;

	commands_set_env(run->commands, run->sandbox->env.items);
	raise_descriptor_limit();
	describe_serving(run);
	if (run->network && (plan->allow_ports.count || plan->publish_ports.count) &&
	    run_network_start(run->network, run->sandbox, err) < 0)
		return -1;
	return run->sandbox->listener >= 0 ? start_broker(run, err) : 0;
}

/* After the launch, which may change the plan. */
static void describe_to_inspector(struct run *run)
{
	struct message *setup = &run->inspector.setup;

	inspector_setup_add(setup, run->setup.plan, run->setup.config);
	run_journal_describe(run->journal, &run->setup, &run->inspector);
	if (run->setup.plan->confined) {
		setup->fds[setup->fd_count++] = run->sandbox->mount_namespace;
		setup->fds[setup->fd_count++] = run->sandbox->root;
	}
}

static void say(void *terminal, const char *line)
{
	terminal_say(terminal, "%s", line);
}

static int launch_command(struct run *run, struct error *err)
{
	const struct run_setup *setup = &run->setup;

	run->scanner = scanner_client_new(run->terminal);
	run->launch = (struct launch){
		.argv = launched_argv(run),
		.env = setup->env.items,
		.stdio = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO },
		.terminal = -1,
		.ignored_signals = signals_ignored(),
		.say = say,
		.say_arg = run->terminal,
		.scanner = { scanner_client_run, run->scanner },
		.meanwhile = prepare_meanwhile,
		.meanwhile_arg = run,
	};
	for (size_t i = 0; i < setup->agent->notes.count; i++)
		terminal_say(NULL, "%s", setup->agent->notes.items[i]);
	if (prepare_rules(run, err) < 0)
		return -1;
	run->wanted_traps = setup->plan->trap_writes || setup->plan->trap_execs;
	run->signals = signals_catch(err);
	if (run->signals < 0 || prepare_asking(run, err) < 0 || choose_session(run, err) < 0 ||
	    prepare_network(run, err) < 0)
		return -1;
	if (setup->agent->name && name_dotfiles(run, err) < 0)
		return -1;
	if (setup->agent->name && input_prepare(&run->input, &run->asker, setup->agent->wrapped,
						&run->launch.stdio[0], err) < 0)
		return -1;
	run->launches = (struct agent_launches){ .asker = &run->asker, .terminal = run->terminal };
	return sandbox_launch(&run->sandbox, setup->plan, &run->launch, err);
}

static int start(struct run *run, struct error *err)
{
	const struct run_setup *setup = &run->setup;

	if (launch_command(run, err) < 0)
		return -1;
	if (!run->has_named_dotfiles)
		add_dotfiles(&run->asker.setup, setup->plan);
	/* Not before: an undumpable child could not write its own map of user ids. */
	confine_memory();
	drop_stdio(run);
	if (run->wanted_traps && !setup->plan->trap_writes && !setup->plan->trap_execs)
		terminal_say(NULL, "no seccomp listener is to be had, so writes "
				   "outside the boundary cannot be held for review and will fail, "
				   "rules hold only for what an agent's hook shows, and nothing "
				   "can be undone");
	describe_to_inspector(run);
	asker_client_watch(&run->asker);
	if (!setup->agent->unattended)
		terminal_count_full_screen(run->terminal, 1);
	relay_client_order(run->relay, RELAY_START);
	if (endpoint_rules_start(run->endpoint_rules, run->reviewer_finder, ask_policy_fd(run->ask),
				 err) < 0 ||
	    input_start(&run->input, err) < 0)
		return -1;
	return serve_sandbox(run, err);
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
	else if (rc == 0 && (rc = start(&run, err)) == 0 && (rc = follow(&run, &status, err)) == 0)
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
