#include "sandbox/supervisor/command.h"

#include "policy/base/hash.h"
#include "policy/base/map.h"
#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/text.h"
#include "policy/known/programs.h"
#include "policy/known/variables.h"
#include "sandbox/supervisor/recent_calls.h"

#include <netinet/in.h>
#include <pthread.h>

/* A command that is not an open tool call. It lasts as long as its highest process. */
struct running {
	struct process head;
	struct grants *grants;
};

struct commands {
	bool under_agent;
	pid_t main;
	struct map inherited; /* the run's NAME=value strings */
	char salt[33];
	pthread_mutex_t lock;
	struct recent_calls calls;
	struct map running; /* by command id */
	size_t sweep_at;
	_Atomic pid_t last_peer;
};

struct commands *commands_new(bool under_agent)
{
	struct commands *commands = mem_alloc(sizeof(*commands));

	commands->under_agent = under_agent;
	hash_random(commands->salt, sizeof(commands->salt));
	pthread_mutex_init(&commands->lock, NULL);
	return commands;
}

void commands_set_main(struct commands *commands, pid_t pid, char *const *env)
{
	pthread_mutex_lock(&commands->lock);
	commands->main = pid;
	for (; env && *env; env++)
		map_put(&commands->inherited, *env, commands);
	pthread_mutex_unlock(&commands->lock);
}

static void running_free(void *value)
{
	struct running *running = value;

	grants_drop(running->grants);
	free(running);
}

void commands_free(struct commands *commands)
{
	if (!commands)
		return;
	recent_calls_release(&commands->calls);
	map_release(&commands->running, running_free);
	map_release(&commands->inherited, NULL);
	pthread_mutex_destroy(&commands->lock);
	free(commands);
}

void commands_begin_call(struct commands *commands, const char *id, const char *shell,
			 const char *cwd, const json_t *allowed)
{
	pthread_mutex_lock(&commands->lock);
	recent_calls_begin(&commands->calls, id, shell, cwd, allowed);
	pthread_mutex_unlock(&commands->lock);
}

void commands_end_call(struct commands *commands, const char *id)
{
	pthread_mutex_lock(&commands->lock);
	recent_calls_end(&commands->calls, id);
	pthread_mutex_unlock(&commands->lock);
}

static bool is_launcher(const char *name)
{
	return text_list_has("approvd bwrap", name);
}

/* Where sh is a link to busybox, that is the name of the running file. */
static bool is_shell(const char *name)
{
	return programs_is_shell(name) || text_is(name, "busybox");
}

/* The first process from this one down that runs none of the programs, or else the last. */
static size_t skip(const struct lineage *lineage, size_t at, bool (*is_skipped)(const char *name))
{
	for (; at + 1 < lineage->count; at++) {
		const struct process *process = &lineage->items[at];
		char *file = process_link(process->pid, "exe");
		bool skipped = is_skipped(file ? path_name(file) : process->name);

		free(file);
		if (!skipped)
			break;
	}
	return at;
}

/*
 * Whether something inside gave the process a variable that changes what it runs. An agent sets
 * many of its own, and a tool call's text shows the rest, so there only the loader's count.
 */
static bool is_steered(const struct commands *commands, pid_t pid)
{
	struct strlist env = STRLIST_INIT;
	bool steered = process_strings(pid, "environ", &env) < 0;

	for (size_t i = 0; i < env.count && !steered; i++)
		steered = !map_get(&commands->inherited, env.items[i]) &&
			  (commands->under_agent ? text_starts(env.items[i], "LD_")
						 : variable_changes_what_runs(env.items[i]));
	strlist_release(&env);
	return steered;
}

static void read_program(struct command *command, const struct process *process, bool may_vouch)
{
	process_argv(process->pid, &command->argv);
	if (command->argv.count == 0)
		strlist_add(&command->argv, process->name);
	if (!command->cwd)
		command->cwd = process_link(process->pid, "cwd");
	if (may_vouch)
		command->executable = process_link(process->pid, "exe");
}

static void forget_if_ended(const char *id, void *value, void *map)
{
	const struct running *running = value;
	struct process now;

	if (process_read(&now, running->head.pid) < 0 || now.start != running->head.start)
		running_free(map_remove(map, id));
}

/* A process that becomes another program is another command, unless a tool call names both. */
static void identify(const struct commands *commands, const struct process *head,
		     struct command *command)
{
	char hex[HASH_HEX_SIZE];
	struct hash hash;

	hash_init(&hash);
	hash_add_field(&hash, commands->salt);
	hash_add(&hash, &head->pid, sizeof(head->pid));
	hash_add(&hash, &head->start, sizeof(head->start));
	hash_add_field(&hash, command->tool_call);
	if (!command->shell) {
		hash_add(&hash, &head->arguments, sizeof(head->arguments));
		hash_add(&hash, &head->stack, sizeof(head->stack));
	}
	hash_finish(&hash, hex);
	text_copy(command->id, sizeof(command->id), hex);
}

static struct grants *grants_of(struct commands *commands, const struct process *head,
				const char *id)
{
	struct running *running = map_get(&commands->running, id);

	if (running)
		return running->grants;
	if (commands->running.count >= commands->sweep_at) {
		map_each(&commands->running, forget_if_ended, &commands->running);
		commands->sweep_at = 2 * commands->running.count + 16;
	}
	running = mem_alloc(sizeof(*running));
	*running = (struct running){ *head, grants_new() };
	map_put(&commands->running, id, running);
	return running->grants;
}

static void attribute(struct commands *commands, const struct lineage *lineage,
		      struct command *command, bool describe)
{
	size_t root = skip(lineage, 0, is_launcher);
	const struct recent_call *call = recent_calls_match(&commands->calls, lineage, &root);
	const struct process *program, *head;

	program = &lineage->items[skip(lineage, root, is_shell)];
	head = call ? &lineage->items[root] : program;
	command->agents_own = commands->under_agent && !call &&
			      (!commands->main || lineage_has(lineage, commands->main));
	if (call) {
		command->tool_call = mem_strdup(call->id);
		command->shell = call->shell ? mem_strdup(call->shell) : NULL;
		command->cwd = call->cwd ? mem_strdup(call->cwd) : NULL;
	}
	/* Under an agent, a rule is for what the hook was shown, not for what turns up unseen. */
	if (describe)
		read_program(command, program,
			     (!commands->under_agent || command->shell) &&
				     !is_steered(commands, program->pid));
	if (call && call->grants) {
		text_copy(command->id, sizeof(command->id), call->command_id);
		command->grants = grants_keep(call->grants);
	} else {
		identify(commands, head, command);
		command->grants = grants_keep(grants_of(commands, head, command->id));
	}
}

static int find(struct commands *commands, pid_t pid, struct command *command, bool describe,
		struct error *err)
{
	struct lineage lineage;

	if (lineage_init(&lineage, pid, err) < 0)
		return -1;
	*command = (struct command){ 0 };
	pthread_mutex_lock(&commands->lock);
	attribute(commands, &lineage, command, describe);
	pthread_mutex_unlock(&commands->lock);
	lineage_release(&lineage);
	return 0;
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

/* Ports alone, since a client may reach an IPv4 listener through an IPv6 socket. */
struct ports {
	in_port_t own;
	in_port_t peer;
};

static int read_ports(int socket, struct ports *ports)
{
	struct sockaddr_in6 own = { 0 }, peer = { 0 };
	socklen_t own_len = sizeof(own), peer_len = sizeof(peer);

	if (getsockname(socket, (struct sockaddr *)&own, &own_len) < 0 ||
	    getpeername(socket, (struct sockaddr *)&peer, &peer_len) < 0 ||
	    (own.sin6_family != AF_INET && own.sin6_family != AF_INET6))
		return -1;
	*ports = (struct ports){ own.sin6_port, peer.sin6_port };
	return 0;
}

static bool is_other_end(int socket, const void *arg)
{
	const struct ports *ours = arg;
	struct ports theirs;

	return read_ports(socket, &theirs) == 0 && theirs.own == ours->peer &&
	       theirs.peer == ours->own;
}

int commands_find_peer(struct commands *commands, int connection, struct command *command,
		       struct error *err)
{
	struct ports ports;
	const struct socket_search search = { is_other_end, &ports, 0, commands->last_peer };
	pid_t pid = 0;

	if (read_ports(connection, &ports) == 0)
		pid = process_find_socket(&search);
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
	free(command->tool_call);
	grants_drop(command->grants);
	*command = (struct command){ 0 };
}

void command_describe(const struct command *command, json_t *action)
{
	json_object_set_new(action, "command",
			    command->shell ? doc_text(command->shell)
					   : doc_texts(command->argv.items));
	if (command->cwd && command->cwd[0] == '/')
		doc_set_text(action, "cwd", command->cwd);
}
