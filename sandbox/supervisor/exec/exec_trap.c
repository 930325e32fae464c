#include "sandbox/supervisor/exec/exec_trap.h"

#include "policy/base/program.h"
#include "sandbox/backend/sandbox.h"
#include "sandbox/supervisor/ask/ask.h"
#include "sandbox/supervisor/command.h"
#include "sandbox/supervisor/inspector_client.h"
#include "sandbox/supervisor/lift.h"
#include "sandbox/supervisor/process.h"
#include "sandbox/supervisor/step.h"
#include "sandbox/supervisor/terminal.h"

/* An agent starts the user's own hooks beside approvd's, so one command proves nothing. */
enum { UNHEARD_AFTER_MS = 3000, REFUSALS_KEPT = 16 };

struct exec_trap {
	struct exec_trap_options options;
	atomic_bool launch_held;
	_Atomic int launch_answer;
	atomic_bool told_unheard;
	/* A search of the PATH goes on after a refusal, and may find that name again. */
	_Atomic uint64_t refused[REFUSALS_KEPT];
};

/* An exec between its receipt and its answer. */
struct pending_exec {
	struct held_exec held;
	json_t *picked;  /* by the filter, or NULL */
	char *lifted;    /* the program that lift_find() gave, or NULL */
	bool is_foreign; /* a file that the run can write, for a lifted program to run */
	bool is_launch;
	bool starts_agent;
	struct agent_launch agent_launch;
};

struct exec_trap *exec_trap_new(const struct exec_trap_options *options)
{
	struct exec_trap *trap = mem_alloc(sizeof(*trap));

	trap->options = *options;
	return trap;
}

static void tell_unheard(struct exec_trap *trap, const struct running_agent *agent)
{
	if (agent && agent->has_hook && agent->first_unheard_ms && !agent->heard &&
	    !atomic_exchange(&trap->told_unheard, true))
		terminal_say(
			trap->options.terminal,
			"%s starts commands, but its hook has not spoken. Each command is still "
			"judged as it starts; its own tools are not. `approvd doctor` tries "
			"the hook.",
			agent->name);
}

void exec_trap_free(struct exec_trap *trap)
{
	if (trap)
		tell_unheard(trap, trap->options.own);
	free(trap);
}

bool exec_trap_holds_launch(const struct exec_trap *trap)
{
	return trap && trap->launch_held;
}

static void read_launch(const struct exec_trap_options *options, struct exec *exec)
{
	const struct launch *launch = options->launch;
	const char *name = launch->program ? launch->program : launch->argv[0], *search_path = NULL;

	for (char *const *variable = launch->env; *variable; variable++)
		if (text_starts(*variable, "PATH="))
			search_path = *variable + strlen("PATH=");
	char *path = strchr(name, '/') ? NULL : program_find(name, search_path, options->plan->cwd);
	exec_init(exec, path ? path : name, launch->argv, options->plan->cwd,
		  options->sandbox->root);
	free(path);
}

/* Stands for the process, its arguments and the program's name. */
static uint64_t mark_of(const struct held_exec *held)
{
	const struct exec *exec = &held->image->exec;
	char hex[HASH_HEX_SIZE];
	struct hash hash;

	hash_init(&hash);
	hash_add(&hash, &held->caller.pid, sizeof(held->caller.pid));
	hash_add(&hash, &held->caller.start, sizeof(held->caller.start));
	hash_add_field(&hash, path_name(exec->path));
	for (size_t i = 0; i < exec->argv.count; i++)
		hash_add_field(&hash, exec->argv.items[i]);
	hash_finish(&hash, hex);
	hex[2 * sizeof(uint64_t)] = '\0';
	return strtoull(hex, NULL, 16);
}

static int finish(struct exec_trap *trap, struct pending_exec *pending, int answer)
{
	if (answer == CALL_CONTINUE)
		commands_expect_exec(trap->options.commands, &pending->held);
	if (pending->is_launch) {
		trap->launch_answer = answer;
		trap->launch_held = false;
	}
	image_drop(pending->held.image);
	free(pending->held.typed);
	free(pending->lifted);
	json_decref(pending->picked);
	free(pending);
	return answer;
}

/* Until its first exec, the command's process shares the memory of init, which hides it. */
static bool is_launch(const struct exec_trap *trap, const struct trapped_call *call)
{
	struct process process;

	return call->thread == trap->options.sandbox->command &&
	       (!trap->launch_answer ||
		(process_read(&process, call->thread) == 0 && !process.has_execed));
}

int exec_trap_receive(struct exec_trap *trap, struct trapped_call *call)
{
	const struct exec_trap_options *options = &trap->options;
	const int root = options->sandbox->root;
	const bool launches = is_launch(trap, call);
	enum exec_origin origin = options->plan->parent ? EXEC_ESCALATED : EXEC_LAUNCH;
	struct exec exec;
	int failure = 0;

	if (launches && trap->launch_answer)
		return trap->launch_answer;
	if (launches)
		read_launch(options, &exec);
	else
		failure = exec_read(&exec, call, root);
	/* The exec that it stands in for has been placed and judged. */
	if (options->lifts && text_is(exec.file, options->lifts->stand_in) &&
	    text_is(exec.argv.items[1], STAND_IN_COMMAND)) {
		exec_release(&exec);
		return CALL_CONTINUE;
	}
	struct pending_exec *pending = mem_alloc(sizeof(*pending));
	const bool unknown = !exec.whole && !exec_filter_is_empty(options->filter);
	pending->is_launch = launches;
	pending->picked = exec.whole ? exec_filter_pick(options->filter, &exec, root) : NULL;
	/* What would be judged must not continue: the file could appear meanwhile. */
	if (failure || commands_place_exec(options->commands, call->thread, &exec,
					   launches ? origin : EXEC_INSIDE, &pending->held) < 0) {
		const bool harmless = failure == -ENOENT && !pending->picked;

		exec_release(&exec);
		finish(trap, pending, -EPERM);
		return harmless ? CALL_CONTINUE : failure ? failure : -ESRCH;
	}
	if (pending->held.typed)
		ask_note_prompt(options->ask, pending->held.typed);
	if (launches && options->reviewed) {
		pending->held.image->reviewed = mem_strdup(options->reviewed);
		pending->held.image->step->shell = mem_strdup(options->reviewed);
		pending->held.image->step->number = options->step;
	}
	/* The rules have judged the exec that the starter stood in for. */
	if (options->launches && agent_launches_claim(options->launches, &pending->held))
		return finish(trap, pending, CALL_CONTINUE);
	pending->starts_agent =
		options->launches && !launches &&
		agent_launch_find(&pending->agent_launch, options->launches, &pending->held);
	pending->lifted = launches ? NULL : lift_find(options, &pending->held);
	pending->is_foreign = options->plan->lifted && lift_is_foreign(options, &pending->held);
	if (!pending->lifted && !pending->is_foreign && !pending->picked &&
	    !pending->held.unjudged && !unknown && !pending->starts_agent)
		return finish(trap, pending, CALL_CONTINUE);
	trap->launch_held = trap->launch_held || launches;
	call->exec = pending;
	return 0;
}

int exec_trap_abandon(struct exec_trap *trap, struct trapped_call *call)
{
	return finish(trap, call->exec, -EAGAIN);
}

/* Completes the request, and takes its action. */
static bool review(struct exec_trap *trap, struct pending_exec *pending, struct ask_request request,
		   struct verdict *verdict)
{
	const struct exec_trap_options *options = &trap->options;
	struct command command;

	commands_find_image(options->commands, pending->held.image, &command);
	request.command = &command;
	request.confined = options->plan->confined && !options->plan->parent;
	request.caller = options->cancel;
	request.tells_process = true;
	request.evidence = json_object();
	if (command.image->head || (command.shell && !pending->held.unjudged))
		command_describe(&command, jsonx_table(request.evidence, "started_by"));
	ask_review(options->ask, &request, verdict);
	json_decref(request.evidence);
	json_decref(request.action);
	command_release(&command);
	return verdict_allows(verdict);
}

/* Takes command. */
static json_t *action_for(const struct exec *exec, json_t *command)
{
	json_t *action = json_pack("{ssso}", "kind", "command", "command", command);

	if (exec->cwd && exec->cwd[0] == '/')
		jsonx_set_text(action, "cwd", exec->cwd);
	return action;
}

static void enter_step(struct exec_trap *trap, struct running_agent *agent, const char *line)
{
	if (!agent->first_unheard_ms)
		agent->first_unheard_ms = clock_steady_ms();
	else if (clock_steady_ms() - agent->first_unheard_ms > UNHEARD_AFTER_MS)
		tell_unheard(trap, agent);
	ask_add_step(trap->options.ask, line);
}

/* What the hook would have done for this command. */
static bool allows_step(struct exec_trap *trap, struct pending_exec *pending)
{
	const struct exec_trap_options *options = &trap->options;
	struct image *image = pending->held.image;
	struct ask_request request = { .action = action_for(&image->exec,
							    jsonx_text(image->step->shell)) };
	struct exec_ruling ruling;
	struct verdict verdict;
	struct error err;

	if (!image->agent->heard)
		enter_step(trap, image->agent, image->step->shell);
	if (inspector_client_judge(options->inspector, request.action, NULL, &ruling, &err) < 0)
		request.failure = &err;
	request.grants = ruling.grants;
	bool allowed =
		ruling.passes && ask_get_turn(options->ask, image->agent->turn, NULL).goes_on;
	if (allowed)
		json_decref(request.action);
	else if ((allowed = review(trap, pending, request, &verdict)) &&
		 verdict.decider != DECIDER_ROUTINE)
		commands_allow_step(options->commands, image, ruling.grants);
	json_decref(ruling.grants);
	return allowed;
}

static bool allows_picked(struct exec_trap *trap, struct pending_exec *pending)
{
	const struct exec_trap_options *options = &trap->options;
	struct image *image = pending->held.image;
	struct strlist reviewed = STRLIST_INIT, words = STRLIST_INIT;
	struct ask_request request = { 0 };
	struct exec_ruling ruling;
	struct verdict verdict;
	struct error err;

	commands_list_reviewed(options->commands, image, &reviewed);
	if (inspector_client_judge(options->inspector, pending->picked, &reviewed, &ruling, &err) <
	    0)
		request.failure = &err;
	strlist_release(&reviewed);
	if (ruling.passes)
		return true;
	json_t *command = json_array_get(pending->picked, ruling.index);
	request.action = action_for(&image->exec, json_incref(command));
	if (!review(trap, pending, request, &verdict))
		return false;
	jsonx_add_texts(&words, command);
	free(image->reviewed);
	image->reviewed = text_shell_line(words.items);
	strlist_release(&words);
	return true;
}

/* Records a refusal that no verdict could lift. */
static bool refuse(struct exec_trap *trap, struct pending_exec *pending, const char *reason)
{
	const struct exec *exec = &pending->held.image->exec;
	json_t *command = json_pack("[o]", jsonx_text(*exec->path ? exec->path : "(unreadable)"));

	return review(trap, pending,
		      (struct ask_request){ action_for(exec, command), .forbidden = reason },
		      &(struct verdict){ 0 });
}

static bool allows(struct exec_trap *trap, struct pending_exec *pending)
{
	const struct agent_program *agent = pending->agent_launch.program;
	const struct image *image = pending->held.image;
	char reason[256];

	if (!image->exec.whole)
		return refuse(trap, pending,
			      "Its arguments cannot be read, so a rule might match them.");
	/* It would spend reviews on its own files and hosts, and then fail. --agent other may. */
	if (pending->starts_agent && !agent->named && trap->options.plan->confined &&
	    !trap->options.plan->escalated && (!image->of_agent || image->agent->has_hook)) {
		snprintf(reason, sizeof(reason),
			 "Give approvd run --agent %s. Without it this agent has no hook, and its "
			 "login, folders and hosts are closed.",
			 agent->name);
		return refuse(trap, pending, reason);
	}
	if (pending->is_foreign)
		return refuse(trap, pending, "The sandbox can write it, so it gets no login.");
	/* The rules judge a lifted program in its own review. */
	return (!pending->held.unjudged || allows_step(trap, pending)) &&
	       (!pending->picked || pending->lifted || allows_picked(trap, pending));
}

static int start_agent(struct exec_trap *trap, const struct trapped_call *call)
{
	struct agent_launch *launch = &call->exec->agent_launch;
	int answer = agent_launch_run(launch, trap->options.launches, call, &call->exec->held);

	if (launch->agent)
		commands_end_call(trap->options.commands, launch->agent, NULL);
	tell_unheard(trap, launch->agent);
	running_agent_drop(launch->agent);
	return answer;
}

static int let_start(struct exec_trap *trap, const struct trapped_call *call)
{
	struct pending_exec *pending = call->exec;

	if (!pending->lifted)
		return pending->starts_agent ? start_agent(trap, call) : CALL_CONTINUE;
	if (lift_serve(&trap->options, call, &pending->held, pending->lifted) == 0)
		return CALL_ANSWERED;
	return !pending->picked || allows_picked(trap, pending) ? CALL_CONTINUE : -EPERM;
}

int exec_trap_decide(struct exec_trap *trap, struct trapped_call *call)
{
	struct pending_exec *pending = call->exec;
	_Atomic uint64_t *refused = &trap->refused[pending->held.caller.pid % REFUSALS_KEPT];
	const uint64_t mark = mark_of(&pending->held);

	if (*refused != mark && allows(trap, pending))
		return finish(trap, pending, let_start(trap, call));
	*refused = mark;
	return finish(trap, pending, -EPERM);
}
