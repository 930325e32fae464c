#include "policy/known/programs.h"
#include "sandbox/supervisor/command_private.h"
#include "sandbox/supervisor/journal/journal.h"
#include "sandbox/supervisor/process.h"
#include "sandbox/supervisor/step.h"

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

struct running_agent *commands_find_agent(struct commands *commands, pid_t pid, bool sees_execs)
{
	struct running_agent *agent = commands->options.own;
	struct sighting sighting;

	pthread_mutex_lock(&commands->lock);
	const struct image *image =
		images_find(&commands->images, pid, &sighting) == 0 ? sighting.image : NULL;
	if (image && image->agent)
		agent = image->of_agent ? image->agent : NULL;
	else if (sees_execs && agent->name)
		agent = NULL;
	running_agent_keep(agent);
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
			 size_t number, bool deletes_freely)
{
	struct step *call = step_new(id ? id : "", shell, cwd);

	call->agent = agent->pid;
	call->number = number;
	call->deletes_freely = deletes_freely;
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
	if ((held->unjudged && !held->image->agent->heard) || held->typed ||
	    (!held->image->agent && !held->image->head))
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
 * Lists the variables that something inside gave the process. An agent sets many of its own, and a
 * tool call's text shows the rest, so there only the loader's count.
 */
static int list_variables(const struct commands *commands, pid_t pid, bool under_agent,
			  struct strlist *variables)
{
	struct strlist env = STRLIST_INIT;
	int rc = process_strings(pid, "environ", &env);

	for (size_t i = 0; i < env.count; i++)
		if (!map_get(&commands->inherited, env.items[i]) &&
		    (!under_agent || text_starts(env.items[i], "LD_")))
			strlist_add(variables, env.items[i]);
	strlist_release(&env);
	return rc;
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
	    list_variables(commands, head->pid, under_agent, &command->variables) == 0)
		command->executable = mem_strdup(head->exec.file);
}

/* The open call that the image works for though it was not started by it; or NULL. */
static struct step *serving(const struct commands *commands, const struct image *image)
{
	return image->of_agent || (image->session && !image->step->shell)
		       ? commands_latest_call(commands, image, image->session)
		       : NULL;
}

static size_t number_for(const struct commands *commands, struct image *image)
{
	struct step *call = serving(commands, image);

	if (image->of_agent && image->agent->step)
		return image->agent->step;
	return number_step(commands, call ? call : image_step(image), image);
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
	/* A shell opens `> file` before the exec, so that would count as the previous command's. */
	if (number && !image->agent && !image->head && !image->step->shell &&
	    programs_is_shell(image->runner) && number == image->step->number &&
	    !journal_is_latest_step(commands->options.journal, number)) {
		image->step->number = 0;
		journal_add_step(commands->options.journal, &image->step->number,
				 "(the shell's own writes, such as > FILE)", NULL);
		number = image->step->number;
	}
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
	struct step *step = call ? call : image_step(image);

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
	strlist_release(&command->variables);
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
