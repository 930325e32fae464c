/* Decides, for each exec, which command it belongs to and whether it is the agent's own. */
#include "policy/known/programs.h"
#include "sandbox/supervisor/command_private.h"
#include "sandbox/supervisor/step.h"
#include "sandbox/supervisor/unannounced.h"

#include <fnmatch.h>

#define PACKAGE_RUNNERS "npx npm pnpm pnpx yarn bunx"

static bool is_call_of(const struct step *call, const struct image *image)
{
	return call->agent == (image->agent ? image->agent->pid : 0);
}

struct step *commands_latest_call(const struct commands *commands, const struct image *image,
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
		best->claimed = step_fit(best, &image->exec);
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
	char *words = line ? NULL : text_shell_line(exec->argv.items);

	held->image->step = step_new(NULL, line ? line : words, exec->cwd);
	held->unjudged = true;
	free(words);
}

/* Whether parent, which counts as the agent so far, only starts it: timeout, npx or a script. */
static bool launcher_hands_over(const struct image *parent, const struct image *image)
{
	const struct strlist *outer = &parent->exec.argv, *inner = &image->exec.argv;
	size_t i = outer->count - 1, j = inner->count - 1;

	/* A package runner starts its program by way of a shell. */
	if (exec_shell_line(&image->exec))
		return parent->head &&
		       text_list_has(PACKAGE_RUNNERS, path_name(exec_operand(&parent->exec)));
	if (exec_shell_line(&parent->exec))
		return parent->head;
	for (; i && j && text_is(outer->items[i], inner->items[j]); i--)
		j--;
	/* A script passes on all of its arguments. */
	if (programs_is_shell(parent->runner))
		return j < inner->count - 1 && i <= programs_is_shell(path_name(parent->exec.path));
	/* A wrapper's arguments end with the command, or with a script for its interpreter. */
	return !j &&
	       ((i && text_is(path_name(outer->items[i]), path_name(inner->items[0]))) ||
		(inner->count > 1 && i && programs_is_interpreter(path_name(inner->items[0]))));
}

/* With no hook to show its tool calls, all is a command but the agent's own program. */
static bool stays_of_agent(const struct commands *commands, const struct image *parent,
			   const struct image *image)
{
	const struct exec *exec = &image->exec;
	const char *line = exec_shell_line(exec);

	/* Until its hook speaks, a launch may still be on its way through wrappers. */
	if (image->agent->has_hook ? !image->agent->heard && image_is_agent_itself(parent) &&
					     (runs_shell(parent) || parent->pid == image->pid ||
					      launcher_hands_over(parent, image))
				   : launcher_hands_over(parent, image))
		return true;
	if (line)
		return is_own_shell(commands, line);
	return image->agent->has_hook || parent->pid == image->pid ||
	       (!runs_shell(parent) && text_is(exec->file, parent->runner_file));
}

/* A launcher goes on as its interpreter, and may start its own file again. */
static bool continues_agent(const struct image *parent, const struct image *image)
{
	const struct exec *exec = &image->exec;

	if (!image_is_agent_itself(parent))
		return false;
	return exec_is_git(exec) ||
	       (!exec_is_git(&parent->exec) &&
		(parent->pid == image->pid || text_is(exec->file, image->head->exec.file)));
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

static void keep_with_agent(struct image *parent, struct image *image)
{
	image->of_agent = true;
	image->step = step_keep(parent->step);
	image->head = image_keep(parent->head ? parent->head : parent);
	image->agent_itself = continues_agent(parent, image);
}

static void place_under_agent(const struct commands *commands, struct image *parent,
			      struct held_exec *held)
{
	struct image *image = held->image;
	const char *line = exec_shell_line(&image->exec);

	if (line && strlist_has(&image->agent->hook_lines, line) &&
	    !has_call_for(commands, &image->exec, false)) {
		keep_with_agent(parent, image);
		return;
	}
	if (image_is_agent_itself(parent) && !exec_is_git(&parent->exec) &&
	    place_unannounced(commands, held))
		return;
	image->session = exec_is_shell_session(&image->exec);
	image->step = step_keep(claim_call(commands, image));
	if (image->step)
		return;
	if (image->session)
		image->step = step_new(NULL, NULL, NULL);
	else if (stays_of_agent(commands, parent, image))
		keep_with_agent(parent, image);
	else
		begin_step(held, line);
}

static void place_under_session(const struct commands *commands, struct held_exec *held)
{
	struct image *image = held->image;
	struct step *call = commands_latest_call(commands, image, true);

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

static void place(const struct commands *commands, struct image *parent, struct held_exec *held)
{
	struct image *image = held->image;

	image_step(parent);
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
	/* The hook's event may have named another folder than the line starts in. */
	held->unjudged |= image->agent && image->step != parent->step &&
			  image->step->deletes_freely && !image->step->reviewed &&
			  !text_is(image->step->cwd, image->exec.cwd);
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
		image_step(held->image);
	}
	held->caller.image = NULL;
	pthread_mutex_unlock(&commands->lock);
	return rc;
}
