#include "sandbox/cli/run/run_start.h"

#include "policy/base/confine.h"
#include "policy/known/lifted_programs.h"
#include "sandbox/asker/asker.h"
#include "sandbox/cli/local_reviewer.h"
#include "sandbox/cli/record_common.h"
#include "sandbox/cli/reviewer_finder.h"
#include "sandbox/cli/run/endpoint_rules.h"
#include "sandbox/cli/run/run_journal.h"
#include "sandbox/cli/run/run_network.h"
#include "sandbox/cli/run/signals.h"
#include "sandbox/cli/start_agent.h"
#include "sandbox/inspector/inspector.h"
#include "sandbox/plan/dotfiles.h"
#include "sandbox/supervisor/ask/ask.h"
#include "sandbox/supervisor/broker/broker.h"
#include "sandbox/supervisor/broker/control_guard.h"
#include "sandbox/supervisor/command.h"
#include "sandbox/supervisor/exec/exec_trap.h"
#include "sandbox/supervisor/scanner_client.h"
#include "sandbox/supervisor/terminal.h"

#include <sys/resource.h>

enum { WANTED_DESCRIPTORS = 24576 };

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

int run_start(struct run *run, struct error *err)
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
