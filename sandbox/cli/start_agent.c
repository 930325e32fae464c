/* The starter: takes the place of an agent that is started inside a run, and becomes it. */
#include "sandbox/cli/start_agent.h"

#include "policy/base/program.h"
#include "sandbox/agents/adapter.h"
#include "sandbox/backend/sandbox.h"
#include "sandbox/cli/commands.h"
#include "sandbox/cli/run/signals.h"

enum { EXIT_CANNOT_RUN = 126 };

void start_agent_list(struct agent_launches *launches, const struct agent *agent)
{
	size_t count = 0;

	while (preset_files[count].name)
		count++;
	struct agent_program *program = mem_alloc((count + 1) * sizeof(*program));
	launches->programs = program;
	for (const struct preset_file *preset = preset_files; preset->name; preset++) {
		if (!adapter_find(preset->name))
			continue;
		program->name = preset->name;
		program->named = strlist_has(&agent->names, preset->name);
		preset_add_programs(preset, &program++->patterns);
	}
}

void start_agent_prepare(struct agent_launches *launches, const struct agent *agent)
{
	launches->starter = program_own(NULL);
	pthread_mutex_init(&launches->lock, NULL);
	launches->options.kind = STARTER_OPTIONS;
	message_add_text(&launches->options, launches->sandbox->control_name);
	message_add_int(&launches->options, agent->options.timeout_s);
	message_add_int(&launches->options, agent->options.web_search);
	message_add_text(&launches->options, agent->options.file_folder);
}

void start_agent_release(struct agent_launches *launches)
{
	for (size_t i = 0; launches->programs && launches->programs[i].name; i++)
		strlist_release(&launches->programs[i].patterns);
	free(launches->programs);
	free(launches->starter);
	message_release(&launches->options);
}

/* An SDK may give the agent an environment of its own making, in which the hook must still work. */
static int read_options(int socket, struct message *message, struct agent_options *options,
			struct error *err)
{
	if (message_receive(socket, message, err) < 0)
		return -1;
	const char *control_name = message_take_text(message);
	options->timeout_s = message_take_int(message, 0, INT64_MAX);
	options->web_search = (enum web_search)message_take_int(message, 0, WEB_SEARCH_LIVE);
	options->file_folder = (char *)message_take_text(message);
	if (control_name)
		setenv(CONTROL_SOCKET_VARIABLE, control_name, 1);
	return message_check(message, err);
}

/* Returns only on failure. */
static void become(const struct agent_exec *exec, const struct agent_options *options, int socket,
		   struct error *err)
{
	struct message message = { .kind = STARTER_READY };
	struct agent *agent;

	if (agent_new_inside(&agent, exec, options, err) < 0)
		return;
	message_add_int(&message, !agent->unattended && isatty(STDIN_FILENO));
	message_add_texts(&message, agent->hook_lines.items);
	if (message_send(socket, &message, err) == 0 &&
	    message_receive(socket, &message, err) == 0) {
		close(socket);
		for (size_t i = 0; i < agent->env.count; i++)
			putenv(agent->env.items[i]);
		/* execvp() also runs a script with no #! line, as the caller may have. */
		(strchr(exec->program, '/') ? execvp : execv)(exec->program, agent->argv.items);
		error_fill(err, -1, "cannot run %s", exec->program);
		error_report(err);
		_exit(EXIT_CANNOT_RUN);
	}
	message_release(&message);
	agent_free(agent);
}

int start_agent_main(struct command_line *line, struct error *err)
{
	struct message given = { 0 }, message = { 0 };
	struct strlist argv = STRLIST_INIT;
	struct agent_options options;
	struct agent_exec exec;
	int64_t socket;

	if (line->argc != 2 || text_to_int(line->argv[1], 0, INT_MAX, &socket, err) < 0)
		return error_set(err, "\"" STARTER_COMMAND "\" is only for approvd itself to run");
	if (read_options((int)socket, &given, &options, err) == 0 &&
	    message_receive((int)socket, &message, err) == 0) {
		exec.name = message_take_text(&message);
		exec.program = message_take_text(&message);
		message_take_texts(&message, &argv);
		exec.argv = argv.items;
		exec.first_argument = (size_t)message_take_int(&message, 1, (int64_t)argv.count);
		signals_set_blocked((uint64_t)message_take_int(&message, INT64_MIN, INT64_MAX));
		if (message_check(&message, err) == 0 && adapter_find(exec.name))
			become(&exec, &options, (int)socket, err);
	}
	strlist_release(&argv);
	message_release(&message);
	message_release(&given);
	return -1;
}
