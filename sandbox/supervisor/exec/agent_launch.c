#include "sandbox/supervisor/exec/agent_launch.h"

#include "sandbox/backend/sandbox.h"
#include "sandbox/supervisor/broker/call.h"
#include "sandbox/supervisor/exec/redirect.h"
#include "sandbox/supervisor/process.h"
#include "sandbox/supervisor/terminal.h"

#include <fnmatch.h>
#include <sys/syscall.h>

static struct agent_program *find_program(const struct agent_launches *launches, const char *file)
{
	for (struct agent_program *program = launches->programs; file && program->name; program++)
		for (size_t i = 0; i < program->patterns.count; i++)
			if (fnmatch(program->patterns.items[i], file, 0) == 0)
				return program;
	return NULL;
}

/* pnpm's shims, and some SDKs, start an agent as `node PROGRAM`. */
static void identify(struct agent_launch *launch, const struct agent_launches *launches)
{
	const struct exec *exec = launch->exec;
	char *const *argv = exec->argv.items;
	size_t at = 1;

	launch->first_argument = 1;
	launch->program = find_program(launches, exec->file);
	if (!exec->file || !text_list_has("node nodejs bun", path_name(exec->path)))
		return;
	while (argv[at] && argv[at][0] == '-')
		at++;
	char *script = argv[at] ? exec_resolve(exec, argv[at], launches->sandbox->root) : NULL;
	launch->first_argument = at + 1;
	launch->program = find_program(launches, script);
	free(script);
}

/* An agent's program is also its commands' `rg` or `apply_patch`, when it is called by that name.
 */
static bool is_other_tool(const struct agent_launch *launch)
{
	const char *called = path_name(launch->exec->argv.items[0]);

	return launch->first_argument == 1 && !text_is(called, path_name(launch->exec->file)) &&
	       (!text_starts(called, launch->program->name) || strchr(called, '-'));
}

bool agent_launch_find(struct agent_launch *launch, struct agent_launches *launches,
		       struct held_exec *held)
{
	struct image *image = held->image;

	launch->exec = &image->exec;
	identify(launch, launches);
	if (!launch->program)
		return false;
	if (image->agent && text_is(image->agent->name, launch->program->name)) {
		/* Until its hook speaks, a launch may still be on its way through wrappers. */
		if (!image->of_agent || (image->agent->heard && !held->by_agent))
			return !is_other_tool(launch);
		image_make_agent(image, image->agent);
		return false;
	}
	for (size_t i = launch->first_argument; i < image->exec.argv.count; i++)
		if (!launch->program->named &&
		    text_list_has("--version -v -V --help -h", image->exec.argv.items[i]))
			return false;
	return launch->program->named || !is_other_tool(launch);
}

/* Takes the launch of that process off the list, if file is NULL or its program. */
static struct running_agent *take_starting(struct agent_launches *launches, pid_t pid,
					   const char *file)
{
	struct running_agent *agent = NULL;
	struct agent_launch **link = &launches->starting;

	pthread_mutex_lock(&launches->lock);
	while (*link &&
	       ((*link)->agent->pid != pid || (file && !text_is(file, (*link)->exec->file))))
		link = &(*link)->next;
	if (*link) {
		agent = running_agent_keep((*link)->agent);
		*link = (*link)->next;
	}
	pthread_mutex_unlock(&launches->lock);
	return agent;
}

bool agent_launches_claim(struct agent_launches *launches, struct held_exec *held)
{
	const char *file = held->image->exec.file;
	struct running_agent *agent = file ? take_starting(launches, held->caller.pid, file) : NULL;

	if (!agent)
		return false;
	image_make_agent(held->image, agent);
	running_agent_drop(agent);
	return true;
}

/* Fails if the starter has refused the arguments, which it says itself. */
static int brief_starter(const struct agent_launch *launch, const struct agent_launches *launches,
			 int socket, uint64_t signals, bool *attended)
{
	struct message message = { .kind = STARTER_EXEC };
	struct error err;
	int rc = -1;

	message_add_text(&message, launch->program->name);
	message_add_text(&message, launch->exec->path);
	message_add_texts(&message, launch->exec->argv.items);
	message_add_int(&message, (int64_t)launch->first_argument);
	message_add_int(&message, (int64_t)signals);
	if (message_send(socket, &launches->options, &err) == 0 &&
	    message_send(socket, &message, &err) == 0)
		rc = message_receive(socket, &message, &err);
	*attended = rc == 0 && message_take_flag(&message);
	message_take_texts(&message, &launch->agent->hook_lines);
	message_release(&message);
	return rc;
}

/* A nested agent stays in the turn of the one that started it. */
static void mark_turn(const struct agent_launches *launches, const struct running_agent *agent,
		      bool attended, enum asker_message kind)
{
	struct message message = { .kind = kind };

	if (agent->nested)
		return;
	message_add_int(&message, agent->pid);
	message_add_text(&message, agent->name);
	message_add_int(&message, attended);
	asker_client_notify(launches->asker, &message);
	if (attended)
		terminal_count_full_screen(launches->terminal, kind == ASKER_BEGIN_LAUNCH ? 1 : -1);
}

static void follow(struct agent_launch *launch, struct agent_launches *launches, int socket,
		   bool attended)
{
	const struct running_agent *agent = launch->agent;
	struct pollfd end = { (int)syscall(SYS_pidfd_open, agent->pid, 0), POLLIN, 0 };

	mark_turn(launches, agent, attended, ASKER_BEGIN_LAUNCH);
	pthread_mutex_lock(&launches->lock);
	launch->next = launches->starting;
	launches->starting = launch;
	pthread_mutex_unlock(&launches->lock);
	if (end.fd >= 0 &&
	    message_send(socket, &(struct message){ .kind = STARTER_GO }, ERROR_IGNORED) == 0)
		TEMP_FAILURE_RETRY(poll(&end, 1, -1));
	running_agent_drop(take_starting(launches, agent->pid, NULL));
	mark_turn(launches, agent, attended, ASKER_END_LAUNCH);
	fd_close(end.fd);
}

static int go_without_hook(struct agent_program *program, struct terminal *terminal)
{
	if (atomic_exchange(&program->told, true))
		return CALL_CONTINUE;
	if (program->named)
		terminal_say(terminal, "%s starts without its hook, since its process is traced",
			     program->name);
	else
		terminal_say(terminal, "%s starts without its hook: give approvd run --agent %s",
			     program->name, program->name);
	return CALL_CONTINUE;
}

int agent_launch_run(struct agent_launch *launch, struct agent_launches *launches,
		     const struct trapped_call *call, const struct held_exec *held)
{
	const struct running_agent *outer = held->image->agent;
	const pid_t pid = held->caller.pid;
	uint64_t signals = 0;
	int sockets[2];
	bool attended;

	if (!launch->program->named)
		return go_without_hook(launch->program, launches->terminal);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0)
		return -errno;
	launches->any = true;
	launch->agent = running_agent_new(launch->program->name, true);
	launch->agent->pid = pid;
	/* An orphan may have been anybody's. */
	launch->agent->nested = outer || !process_descends(pid, launches->sandbox->command);
	launch->agent->turn = outer ? outer->turn : launch->agent->nested ? 0 : pid;
	int rc = redirect_exec(call, launches->starter, STARTER_COMMAND, sockets[1], &signals);
	close(sockets[1]);
	if (rc == 0 && brief_starter(launch, launches, sockets[0], signals, &attended) == 0)
		follow(launch, launches, sockets[0], attended);
	close(sockets[0]);
	return rc == 0 ? CALL_ANSWERED : go_without_hook(launch->program, launches->terminal);
}
