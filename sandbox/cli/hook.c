/* approvd hook: every agent goes on when its hook fails, so each failure is made a denial here. */
#include "policy/base/confine.h"
#include "policy/base/text.h"
#include "sandbox/agents/adapter.h"
#include "sandbox/cli/commands.h"
#include "sandbox/cli/hook/installed_hook.h"
#include "sandbox/inspector/hook/conversation.h"
#include "sandbox/inspector/inspector.h"
#include "sandbox/plan/command_env.h"
#include "sandbox/supervisor/control.h"

#include <unistd.h>

/* To the agents, the first blocks a tool call and the second only shows the message. */
enum { EXIT_BLOCK = 2, EXIT_NOTICE = 1 };

struct hook {
	struct config_source source;
	bool shadow;
	bool injected;
	const struct hook_format *format;
	json_t *input;
	struct event event;
};

static int parse_arguments(struct hook *hook, int argc, char **argv, struct error *err)
{
	const struct option_row rows[] = {
		CONFIG_OPTIONS(&hook->source),
		{ "shadow", 0, .flag = &hook->shadow },
		{ "injected", 0, .flag = &hook->injected },
		{ 0 },
	};
	int first = options_parse(rows, OPTIONS_ANYWHERE, argc, argv, err);

	if (first < 0)
		return -1;
	hook->format = argc - first == 1 ? adapter_find_format(argv[first]) : NULL;
	return hook->format ? 0 : error_set(err, "hook needs one of " ADAPTER_NAMES_AND);
}

static int read_event(struct hook *hook, struct error *err)
{
	struct buf text = BUF_INIT;

	if (buf_read_fd(&text, STDIN_FILENO, "stdin", EVENT_MAX_BYTES, err) == 0)
		hook->input = doc_parse(buf_text(&text), text.len, err);
	buf_release(&text);
	if (!hook->input)
		return error_wrap(err, "cannot read the hook's input");
	return event_init(&hook->event, hook->input, err);
}

static json_t *forward(const struct hook *hook, struct error *err)
{
	int transcript = transcript_open(&hook->event), connection;
	struct message message = { CONTROL_HOOK, .fds = { transcript },
				   .fd_count = transcript >= 0 };
	json_t *output = NULL;

	message_add_text(&message, hook->format->name);
	message_add_int(&message, hook->injected);
	message_add_json(&message, hook->input);
	connection = control_client_send(&message, err);
	if (connection >= 0 && message_receive(connection, &message, err) == 0 &&
	    !(output = message_take_json(&message)))
		error_fill(err, 0, "the supervisor's reply is empty");
	if (connection >= 0)
		close(connection);
	if (transcript >= 0)
		close(transcript);
	message_release(&message);
	return output;
}

static json_t *answer(const struct hook *hook, struct error *err)
{
	struct reply reply = REPLY_INIT;
	json_t *output = NULL;

	if (hook->injected || getenv(CONTROL_SOCKET_VARIABLE))
		return forward(hook, err);
	confine_memory();
	if (installed_hook_answer(hook->format, &hook->event, &hook->source, hook->shadow, &reply,
				  err) == 0)
		output = reply_to_json(&reply, &hook->event, hook->format);
	reply_release(&reply);
	return output;
}

static json_t *deny(const struct hook *hook, const struct error *err)
{
	struct reply reply = REPLY_INIT;
	json_t *output;

	reply_set_failure(&reply, err);
	output = reply_to_json(&reply, &hook->event, hook->format);
	reply_release(&reply);
	return output;
}

static int respond(struct hook *hook, int argc, char **argv)
{
	json_t *output = NULL;
	struct error err;

	if (parse_arguments(hook, argc, argv, &err) == 0 && read_event(hook, &err) == 0)
		output = answer(hook, &err);
	if (!output) {
		error_report(&err);
		if (hook->shadow)
			return 0;
		if (!hook->format || !event_decides(hook->event.kind))
			return hook->event.name ? EXIT_NOTICE : EXIT_BLOCK;
		output = deny(hook, &err);
	}
	if (json_object_size(output) && !hook->shadow)
		doc_print(stdout, output);
	json_decref(output);
	return fflush(stdout) == 0 ? 0 : EXIT_BLOCK;
}

int hook_main(int argc, char **argv)
{
	struct hook hook = { 0 };
	int status = respond(&hook, argc, argv);

	json_decref(hook.input);
	config_source_release(&hook.source);
	return status;
}

int inspector_main(int argc, char **argv)
{
	(void)argc;
	(void)argv;
	inspector_serve(adapter_find_format);
}
