#include "sandbox/supervisor/command.h"

#include "policy/known/programs.h"
#include "policy/known/variables.h"
#include "sandbox/supervisor/journal/journal.h"
#include "sandbox/supervisor/process.h"
#include "sandbox/supervisor/step.h"
#include "sandbox/supervisor/unannounced.h"

#include <fnmatch.h>

/* Past this many, the oldest ends. */
enum { OPEN_CALLS_MAX = 256 };

struct commands {
	struct commands_options options;
	_Atomic pid_t last_peer;

	pthread_mutex_t lock;
	struct map inherited; /* the run's NAME=value strings */
	struct images images;
	struct step *calls[OPEN_CALLS_MAX]; /* the open ones, oldest first */
	size_t call_count;
	/* For a thread that changes one file after another. Any exec forgets it. */
	pid_t last_thread;
	struct image *last_image;
};

struct commands *commands_new(const struct commands_options *options)
{
	struct commands *commands = mem_alloc(sizeof(*commands));

	commands->options = *options;
	pthread_mutex_init(&commands->lock, NULL);
	return commands;
}

void commands_set_env(struct commands *commands, char *const *env)
{
	pthread_mutex_lock(&commands->lock);
	for (; env && *env; env++)
		map_put(&commands->inherited, *env, commands);
	pthread_mutex_unlock(&commands->lock);
}

static void end_call_at(struct commands *commands, size_t at)
{
	step_end(commands->calls[at]);
	step_drop(commands->calls[at]);
	for (commands->call_count--; at < commands->call_count; at++)
		commands->calls[at] = commands->calls[at + 1];
}

void commands_free(struct commands *commands)
{
	if (!commands)
		return;
	while (commands->call_count)
		end_call_at(commands, 0);
	image_drop(commands->last_image);
	images_release(&commands->images);
	map_release(&commands->inherited, NULL);
	pthread_mutex_destroy(&commands->lock);
	free(commands);
}

struct running_agent *commands_find_agent(struct commands *commands, pid_t pid)
{
	struct running_agent *agent = commands->options.own;
	struct sighting sighting;

	pthread_mutex_lock(&commands->lock);
	const struct image *image =
		images_find(&commands->images, pid, &sighting) == 0 ? sighting.image : NULL;
	if (image && image->agent && !image->of_agent && image->step->unhooked) {
		agent = running_agent_new(image->agent->name, false);
		agent->pid = -1;
		agent->turn = image->agent->turn;
	} else {
		agent = running_agent_keep(image && image->agent ? image->agent : agent);
	}
	pthread_mutex_unlock(&commands->lock);
	return agent;
}

size_t commands_number_call(struct commands *commands, struct running_agent *agent,
			    const char *label)
{
	_Atomic size_t number = 0;

	if (commands->options.journal)
		journal_add_step(commands->options.journal, &number, label, NULL);
	agent->step = number;
	return number;
}

void commands_begin_call(struct commands *commands, const struct running_agent *agent,
			 const char *id, const char *shell, const char *cwd, json_t *allowed,
			 size_t number)
{
	struct step *call = step_new(id ? id : "", shell, cwd);

	call->agent = agent->pid;
	call->number = number;
	if (allowed)
		step_allow(call, allowed);
	pthread_mutex_lock(&commands->lock);
	if (commands->call_count == OPEN_CALLS_MAX)
		end_call_at(commands, 0);
	commands->calls[commands->call_count++] = call;
	pthread_mutex_unlock(&commands->lock);
}

void commands_end_call(struct commands *commands, const struct running_agent *agent, const char *id)
{
	pthread_mutex_lock(&commands->lock);
	for (size_t i = commands->call_count; i-- > 0;)
		if (commands->calls[i]->agent == agent->pid &&
		    (!id || text_is(commands->calls[i]->call, id)))
			end_call_at(commands, i);
	pthread_mutex_unlock(&commands->lock);
}

static bool is_call_of(const struct step *call, const struct image *image)
{
	return call->agent == (image->agent ? image->agent->pid : 0);
}

/* The latest open call of the image's agent that has a command line, or that has none; or NULL. */
static struct step *latest_call(const struct commands *commands, const struct image *image,
				bool with_shell)
{
	for (size_t i = commands->call_count; i-- > 0;)
		if (is_call_of(commands->calls[i], image) &&
		    !commands->calls[i]->shell == !with_shell)
			return commands->calls[i];
	return NULL;
}

/* Among equal fits, the longest line wins, and then one that has no process yet. */
static struct step *claim_call(const struct commands *commands, const struct image *image)
{
	struct step *best = NULL;
	uint64_t best_rank = 0;

	for (size_t i = 0; i < commands->call_count; i++) {
		struct step *call = commands->calls[i];
		uint64_t fit = call->shell && is_call_of(call, image) ? step_fit(call, &image->exec)
								      : FIT_NONE;
		uint64_t rank = fit ? fit << 40 | strlen(call->shell) << 1 | !call->claimed : 0;

		if (rank && rank >= best_rank) {
			best = call;
			best_rank = rank;
		}
	}
	if (best)
		best->claimed = true;
	return best;
}

/* Where sh is a link to busybox, that is the name of the running file. */
static bool runs_shell(const struct image *image)
{
	return programs_is_shell(image->runner) || text_is(image->runner, "busybox");
}

static bool is_own_shell(const struct commands *commands, const char *line)
{
	const struct strlist *patterns = commands->options.own_shells;

	for (size_t i = 0; patterns && i < patterns->count; i++)
		if (fnmatch(patterns->items[i], line, 0) == 0)
			return true;
	return false;
}

/* A command of the agent's that no tool call announces. */
static void begin_step(struct held_exec *held, const char *line)
{
	struct exec *exec = &held->image->exec;
	const struct running_agent *agent = held->image->agent;
	char *words = line ? NULL : text_shell_line(exec->argv.items);
	char *hook = mem_printf(" hook %s --injected", agent->name);

	held->image->step = step_new(NULL, line ? line : words, exec->cwd);
	held->unjudged = !agent->has_hook || !(agent->heard || (line && strstr(line, hook)));
	free(hook);
	free(words);
}

/* With no hook to show its tool calls, all is a command but the agent's own program. */
static bool stays_of_agent(const struct commands *commands, const struct image *parent,
			   const struct image *image)
{
	const struct exec *exec = &image->exec;
	const char *line = exec_shell_line(exec);

	if (line)
		return is_own_shell(commands, line);
	return image->agent->has_hook || parent->pid == image->pid ||
	       (exec->file && !runs_shell(parent) &&
		text_is(path_name(exec->file), parent->runner));
}

/* A launcher goes on as its interpreter, and then starts a program or script of its own name. */
static bool continues_agent(const struct image *parent, const struct image *image)
{
	const char *name = path_name(image->head->exec.path);
	const struct exec *exec = &image->exec;

	if (!image_is_agent_itself(parent))
		return false;
	return exec_is_git(exec) ||
	       (!exec_is_git(&parent->exec) &&
		(parent->pid == image->pid || text_is(path_name(exec->path), name) ||
		 text_is(path_name(exec_operand(exec)), name)));
}

/* wrapped: the exec may hold more than the line of a call that waits for its process. */
static bool has_call_for(const struct commands *commands, const struct exec *exec, bool wrapped)
{
	for (size_t i = 0; i < commands->call_count; i++) {
		const struct step *call = commands->calls[i];

		if (text_is(call->shell, exec_shell_line(exec)) ||
		    (wrapped && call->shell && !call->claimed && step_fit(call, exec) == FIT_WHOLE))
			return true;
	}
	return false;
}

/* A hook, or what the user has typed. The model gains neither's standing by giving the same line.
 */
static bool place_unannounced(const struct commands *commands, struct held_exec *held)
{
	const struct exec *exec = &held->image->exec;
	const char *line = exec_shell_line(exec);
	const json_t *hook = unannounced_find_hook(commands->options.hooks, exec);

	if (has_call_for(commands, exec, !hook || !line))
		return false;
	if (!hook && !(held->typed = unannounced_claim_typed(commands->options.asker, line)))
		return false;
	begin_step(held, hook ? line : held->typed + strspn(held->typed, "! "));
	held->image->step->hook = hook;
	held->unjudged = false;
	return true;
}

static void place_under_agent(const struct commands *commands, struct image *parent,
			      struct held_exec *held)
{
	struct image *image = held->image;

	if (image_is_agent_itself(parent) && !exec_is_git(&parent->exec) &&
	    place_unannounced(commands, held))
		return;
	image->session = exec_is_shell_session(&image->exec);
	image->step = step_keep(claim_call(commands, image));
	if (image->step)
		return;
	if (image->session) {
		image->step = step_new(NULL, NULL, NULL);
	} else if (stays_of_agent(commands, parent, image)) {
		image->of_agent = true;
		image->step = step_keep(parent->step);
		image->head = image_keep(parent->head ? parent->head : parent);
		image->agent_itself = continues_agent(parent, image);
	} else {
		begin_step(held, exec_shell_line(&image->exec));
	}
}

static void place_under_session(const struct commands *commands, struct held_exec *held)
{
	struct image *image = held->image;
	struct step *call = latest_call(commands, image, true);

	for (size_t i = 0; i < commands->call_count; i++)
		if (commands->calls[i]->shell && is_call_of(commands->calls[i], image) &&
		    step_names(commands->calls[i], &image->exec))
			call = commands->calls[i];
	if (call)
		image->step = step_keep(call);
	else
		begin_step(held, NULL);
}

/* git starts itself, and the helpers in its own folder. */
static bool is_part_of_git(const struct image *parent, const struct image *image)
{
	const struct exec *exec = &image->exec;

	return exec_is_git(exec) &&
	       (text_is(exec->file, parent->exec.file) || strstr(exec->path, "/git-core/"));
}

static void place_in_command(struct image *parent, struct image *image)
{
	const bool replaces = parent->pid == image->pid;
	/* `#!/usr/bin/env node` goes on as the same program. */
	const bool interprets = replaces && text_is(parent->runner, "env") &&
				!text_is(path_name(parent->exec.path), "env");
	const bool of_git = exec_is_git(&parent->exec);

	if (parent->head)
		image->head = image_keep(parent->head);
	else if (interprets ? !programs_is_shell(path_name(image->exec.path))
			    : !replaces && !runs_shell(parent))
		image->head = image_keep(parent);
	image->step = image->head || parent->step->shell ? step_keep(parent->step)
							 : step_new(NULL, NULL, NULL);
	if (interprets || (of_git && is_part_of_git(parent, image)))
		image->leader = image_keep(parent->leader ? parent->leader : parent);
	image->under_git = parent->under_git || (of_git && !image->leader);
}

/* What turns up with no exec seen is a command of its own. */
static struct step *step_of(struct image *image)
{
	if (!image->step)
		image->step = step_new(NULL, NULL, NULL);
	return image->step;
}

static void place(const struct commands *commands, struct image *parent, struct held_exec *held)
{
	struct image *image = held->image;

	step_of(parent);
	image->agent = running_agent_keep(parent->agent);
	held->by_agent = parent->agent_itself;
	if (parent->of_agent) {
		place_under_agent(commands, parent, held);
	} else if (parent->session && !parent->step->shell) {
		place_under_session(commands, held);
	} else {
		/* An agent whose program is not known may still have a hook installed. */
		if (!image->agent && !parent->step->call && exec_shell_line(&image->exec))
			image->step = step_keep(claim_call(commands, image));
		if (!image->step)
			place_in_command(parent, image);
	}
	image->step->unhooked |= held->unjudged;
	image->typed = exec_is_git(&image->exec) && !image->head && image->step->shell &&
		       step_names(image->step, &image->exec);
	image->reviewed = parent->reviewed ? mem_strdup(parent->reviewed) : NULL;
}

int commands_place_exec(struct commands *commands, pid_t thread, struct exec *exec,
			enum exec_origin origin, struct held_exec *held)
{
	*held = (struct held_exec){ 0 };
	pthread_mutex_lock(&commands->lock);
	int rc = images_find(&commands->images, thread, &held->caller);
	if (rc == 0) {
		held->image = image_new(exec);
		held->image->pid = held->caller.pid;
		if (origin == EXEC_LAUNCH && commands->options.own->name)
			image_make_agent(held->image, commands->options.own);
		if (origin == EXEC_INSIDE)
			place(commands, held->caller.image, held);
		step_of(held->image);
	}
	held->caller.image = NULL;
	pthread_mutex_unlock(&commands->lock);
	return rc;
}

static size_t number_step(const struct commands *commands, struct step *step,
			  const struct image *image)
{
	const struct exec *exec = image->head ? &image->head->exec : &image->exec;

	if (commands->options.journal && !step->number) {
		char *line = step->shell ? NULL : text_shell_line(exec->argv.items);

		journal_add_step(commands->options.journal, &step->number, path_name(exec->path),
				 line ? line : step->shell);
		free(line);
	}
	return step->number;
}

void commands_expect_exec(struct commands *commands, const struct held_exec *held)
{
	pthread_mutex_lock(&commands->lock);
	commands->last_thread = 0;
	images_expect(&commands->images, &held->caller, held->image);
	/* An agent's hooks and status lines are steps only if they change something. */
	if (held->unjudged || held->typed || (!held->image->agent && !held->image->head))
		number_step(commands, held->image->step, held->image);
	pthread_mutex_unlock(&commands->lock);
}

void commands_list_reviewed(struct commands *commands, const struct image *image,
			    struct strlist *lines)
{
	pthread_mutex_lock(&commands->lock);
	if (image->step->reviewed && image->step->shell)
		strlist_add(lines, image->step->shell);
	if (image->reviewed)
		strlist_add(lines, image->reviewed);
	pthread_mutex_unlock(&commands->lock);
}

void commands_allow_step(struct commands *commands, struct image *image, json_t *actions)
{
	pthread_mutex_lock(&commands->lock);
	step_end(image->step);
	step_allow(image->step, actions);
	pthread_mutex_unlock(&commands->lock);
}

/*
 * Whether something inside gave the process a variable that changes what it runs. An agent sets
 * many of its own, and a tool call's text shows the rest, so there only the loader's count.
 */
static bool is_steered(const struct commands *commands, pid_t pid, bool under_agent)
{
	struct strlist env = STRLIST_INIT;
	bool steered = process_strings(pid, "environ", &env) < 0;

	for (size_t i = 0; i < env.count && !steered; i++)
		steered = !map_get(&commands->inherited, env.items[i]) &&
			  (under_agent ? text_starts(env.items[i], "LD_")
				       : variable_changes_what_runs(env.items[i]));
	strlist_release(&env);
	return steered;
}

/* A rule for git does not speak for a hook, but does for git's own helpers that a shell starts. */
static bool is_hook_of_git(const struct image *image)
{
	const struct exec *exec = image->leader ? &image->leader->exec : &image->exec;

	return image->under_git && !(text_starts(path_name(exec->path), "git-") && exec->file &&
				     text_starts(exec->file, "/usr/"));
}

static void describe(const struct commands *commands, const struct step *step,
		     struct command *command)
{
	const struct image *image = command->image, *head = image->head ? image->head : image;
	const bool under_agent = image->agent || step->call || commands->options.own->name;
	const char *cwd = step->cwd ? step->cwd : head->exec.cwd;

	strlist_add_all(&command->argv, head->exec.argv.items);
	command->shell = step->shell ? mem_strdup(step->shell) : NULL;
	command->cwd = cwd ? mem_strdup(cwd) : NULL;
	/* Under an agent, a rule is for the lines that it gave, not for what turns up unseen. */
	if (head->exec.file && (!under_agent || step->shell) && !is_hook_of_git(image) &&
	    !is_steered(commands, head->pid, under_agent))
		command->executable = mem_strdup(head->exec.file);
}

/* The open call that the image works for though it was not started by it; or NULL. */
static struct step *serving(const struct commands *commands, const struct image *image)
{
	return image->of_agent || (image->session && !image->step->shell)
		       ? latest_call(commands, image, image->session)
		       : NULL;
}

static size_t number_for(const struct commands *commands, struct image *image)
{
	struct step *call = serving(commands, image);

	if (image->of_agent && image->agent->step)
		return image->agent->step;
	return number_step(commands, call ? call : step_of(image), image);
}

/* Borrowed while the lock is held; NULL if the thread has gone. */
static struct image *image_of_thread(struct commands *commands, pid_t thread)
{
	struct sighting sighting;

	if (thread != commands->last_thread) {
		if (images_find(&commands->images, thread, &sighting) < 0)
			return NULL;
		image_drop(commands->last_image);
		commands->last_image = image_keep(sighting.image);
		commands->last_thread = thread;
	}
	return commands->last_image;
}

size_t commands_number_step(struct commands *commands, pid_t thread)
{
	pthread_mutex_lock(&commands->lock);
	struct image *image = image_of_thread(commands, thread);
	size_t number = image ? number_for(commands, image) : 0;
	pthread_mutex_unlock(&commands->lock);
	return number;
}

bool commands_is_agents(struct commands *commands, pid_t thread)
{
	pthread_mutex_lock(&commands->lock);
	const struct image *image = image_of_thread(commands, thread);
	bool is_agents = image && image->of_agent;
	pthread_mutex_unlock(&commands->lock);
	return is_agents;
}

static void attribute(struct commands *commands, struct image *image, struct command *command,
		      bool described)
{
	struct step *call = serving(commands, image);
	struct step *step = call ? call : step_of(image);

	*command = (struct command){
		.pid = image->pid,
		.turn = image->agent ? image->agent->turn : 0,
		.image = image_keep(image),
		.agents_own = image->of_agent && image->agent->has_hook && !call,
		.unannounced = step->shell && !step->call && image->agent && image->agent->has_hook,
		.hook = step->hook,
		.grants = step_grants(step, image),
	};
	text_copy(command->id, sizeof(command->id), step->id);
	if (!described)
		return;
	describe(commands, step, command);
	command->step = command->agents_own ? 0 : number_for(commands, image);
}

static int find(struct commands *commands, pid_t pid, struct command *command, bool described,
		struct error *err)
{
	struct sighting sighting;

	pthread_mutex_lock(&commands->lock);
	int rc = images_find(&commands->images, pid, &sighting);
	if (rc == 0) {
		attribute(commands, sighting.image, command, described);
		command->pid = sighting.pid;
	}
	pthread_mutex_unlock(&commands->lock);
	return rc < 0 ? error_set(err, "process %d has gone", pid) : 0;
}

int commands_find(struct commands *commands, pid_t pid, struct command *command, struct error *err)
{
	return find(commands, pid, command, true, err);
}

int commands_find_grants(struct commands *commands, pid_t pid, struct command *command,
			 struct error *err)
{
	return find(commands, pid, command, false, err);
}

void commands_find_image(struct commands *commands, struct image *image, struct command *command)
{
	pthread_mutex_lock(&commands->lock);
	attribute(commands, image, command, true);
	pthread_mutex_unlock(&commands->lock);
}

int commands_find_peer(struct commands *commands, int connection, struct command *command,
		       struct error *err)
{
	pid_t pid = process_find_peer(connection, commands->last_peer);

	if (!pid)
		return error_set(err,
				 "no process in the sandbox can be seen to hold the connection");
	commands->last_peer = pid;
	return commands_find(commands, pid, command, err);
}

void command_release(struct command *command)
{
	free(command->shell);
	strlist_release(&command->argv);
	free(command->cwd);
	free(command->executable);
	image_drop(command->image);
	grants_drop(command->grants);
	*command = (struct command){ 0 };
}

void command_describe(const struct command *command, json_t *action)
{
	json_object_set_new(action, "command",
			    command->shell ? jsonx_text(command->shell)
					   : jsonx_texts(command->argv.items));
	if (command->cwd && command->cwd[0] == '/')
		jsonx_set_text(action, "cwd", command->cwd);
}

json_t *command_describe_caller(const struct command *command)
{
	const struct image *image = command->image, *holder = image->leader ? image->leader : image;

	return holder->head || command->shell ? jsonx_texts(holder->exec.argv.items) : NULL;
}
