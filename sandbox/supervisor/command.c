#include "sandbox/supervisor/command.h"

#include "policy/known/programs.h"
#include "policy/known/variables.h"
#include "sandbox/supervisor/grant/grants.h"
#include "sandbox/supervisor/process.h"

#include <netinet/in.h>

enum { RECENT_CALLS_KEPT = 256 };

struct recent_call {
	char *id;
	char *shell; /* NULL for a tool that the agent performs itself */
	char *cwd;
	char command_id[33];
	int64_t begin; /* in the ticks of process_now() */
	int64_t end;
	struct grants *grants; /* NULL once it has ended */
};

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
	struct recent_call calls[RECENT_CALLS_KEPT]; /* a ring */
	size_t calls_begun;
	struct map running; /* by command id */
	size_t sweep_at;
	_Atomic pid_t last_peer;
};

/* How well a process that started during a call fits it. */
enum fit { FIT_NONE, FIT_TIME, FIT_TEXT };

static void recent_call_release(struct recent_call *call)
{
	free(call->id);
	free(call->shell);
	free(call->cwd);
	grants_drop(call->grants);
}

/* Links are not followed: what lies behind one was not named, and is asked for. */
static void grant(struct grants *grants, json_t *json)
{
	struct action action;
	char *path, *slash;

	if (action_parse(&action, json, ERROR_IGNORED) < 0)
		return;
	if (action.kind == ACTION_NETWORK)
		grants_add_host(grants, action.host, action.port, true);
	if (action.kind != ACTION_FILE)
		return;
	path = path_resolve(NULL, action.path);
	grants_add_file(grants, action.op, path, action.subtree, true);
	/* A file that is to be written needs the folders that lead to it. */
	while (action.op == FILE_WRITE && (slash = strrchr(path, '/')) != path) {
		*slash = '\0';
		grants_add_file(grants, FILE_CREATE, path, false, true);
	}
	free(path);
}

void commands_begin_call(struct commands *commands, const char *id, const char *shell,
			 const char *cwd, const json_t *allowed)
{
	pthread_mutex_lock(&commands->lock);
	struct recent_call *call = &commands->calls[commands->calls_begun++ % RECENT_CALLS_KEPT];
	recent_call_release(call);
	*call = (struct recent_call){
		.id = mem_strdup(id ? id : ""),
		.shell = shell ? mem_strdup(shell) : NULL,
		.cwd = cwd ? mem_strdup(cwd) : NULL,
		.begin = process_now(),
		.end = INT64_MAX,
		.grants = grants_new(),
	};
	hash_random(call->command_id, sizeof(call->command_id));
	for (size_t i = 0; i < json_array_size(allowed); i++)
		grant(call->grants, json_array_get(allowed, i));
	pthread_mutex_unlock(&commands->lock);
}

void commands_end_call(struct commands *commands, const char *id)
{
	pthread_mutex_lock(&commands->lock);
	for (size_t i = 0; i < RECENT_CALLS_KEPT; i++) {
		struct recent_call *call = &commands->calls[i];

		if (!call->grants || (id && !text_is(call->id, id)))
			continue;
		call->end = process_now();
		grants_drop(call->grants);
		call->grants = NULL;
	}
	pthread_mutex_unlock(&commands->lock);
}

/* Agents wrap and quote a command line in ways of their own; its letters and digits survive. */
static void add_letters(struct buf *out, const char *text)
{
	for (; *text; text++)
		if (isalnum((unsigned char)*text))
			buf_add_char(out, *text);
}

/* Either the process is a shell that was given the line, or that shell has become a part of it. */
static bool runs_line(pid_t pid, const char *shell)
{
	struct buf line = BUF_INIT, words = BUF_INIT;
	struct strlist argv = STRLIST_INIT;
	bool runs = false;

	if (process_strings(pid, "cmdline", &argv) == 0) {
		add_letters(&line, shell);
		for (size_t i = 0; i < argv.count; i++)
			add_letters(&words, argv.items[i]);
		runs = line.len && words.len &&
		       (strstr(words.data, line.data) || strstr(line.data, words.data));
	}
	strlist_release(&argv);
	buf_release(&line);
	buf_release(&words);
	return runs;
}

static enum fit fit_of(const struct recent_call *call, const struct process *process, bool is_top)
{
	/* The agent itself is on top, and may have started within the tick of its first call. */
	if (process->start < call->begin + is_top || process->start > call->end)
		return FIT_NONE;
	return call->shell && runs_line(process->pid, call->shell) ? FIT_TEXT : FIT_TIME;
}

/* The call that began so many calls ago, or NULL. */
static const struct recent_call *recent(const struct commands *commands, size_t age)
{
	if (age >= commands->calls_begun || age >= RECENT_CALLS_KEPT)
		return NULL;
	return &commands->calls[(commands->calls_begun - 1 - age) % RECENT_CALLS_KEPT];
}

/*
 * The call that the lineage's last process belongs to, or NULL. Ancestors before *root are passed
 * over, and on a match *root is the call's highest process.
 */
static const struct recent_call *match_call(const struct commands *commands,
					    const struct lineage *lineage, size_t *root)
{
	const struct recent_call *call, *best = NULL;
	enum fit best_fit = FIT_NONE;
	const size_t top = *root;

	/* Among equal fits, the highest process and then the latest call win. */
	for (size_t i = top; i < lineage->count && best_fit != FIT_TEXT; i++) {
		for (size_t age = 0; (call = recent(commands, age)); age++) {
			enum fit fit = fit_of(call, &lineage->items[i], i == top);

			if (fit <= best_fit)
				continue;
			best_fit = fit;
			best = call;
			*root = i;
		}
	}
	for (size_t age = 0; !best && (call = recent(commands, age)); age++) {
		if (call->grants && !call->shell) {
			best = call;
			*root = lineage->count - 1;
		}
	}
	return best;
}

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
	for (size_t i = 0; i < RECENT_CALLS_KEPT; i++)
		recent_call_release(&commands->calls[i]);
	map_release(&commands->running, running_free);
	map_release(&commands->inherited, NULL);
	pthread_mutex_destroy(&commands->lock);
	free(commands);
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
	const struct recent_call *call = match_call(commands, lineage, &root);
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
	*command = (struct command){ .pid = pid };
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
			    command->shell ? jsonx_text(command->shell)
					   : jsonx_texts(command->argv.items));
	if (command->cwd && command->cwd[0] == '/')
		jsonx_set_text(action, "cwd", command->cwd);
}
