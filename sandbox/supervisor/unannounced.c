#include "sandbox/supervisor/unannounced.h"

#include "sandbox/supervisor/asker_client.h"

/* A program with no slash may have been looked up by the agent. */
static bool has_words(const struct exec *exec, const json_t *words, size_t added)
{
	const char *program = json_string_value(json_array_get(words, 0));
	bool same =
		json_array_size(words) + added == exec->argv.count &&
		(text_is(program, exec->path) || text_is(program, exec->file) ||
		 text_is(program, exec->argv.items[0]) || text_is(program, path_name(exec->path)));

	for (size_t i = 1; same && i < json_array_size(words); i++)
		same = text_is(json_string_value(json_array_get(words, i)), exec->argv.items[i]);
	return same;
}

const json_t *unannounced_find_hook(const json_t *hooks, const struct exec *exec)
{
	const char *line = hooks ? exec_shell_line(exec) : NULL;

	for (size_t i = 0; i < json_array_size(hooks); i++) {
		const json_t *hook = json_array_get(hooks, i);
		const json_t *command = json_object_get(hook, "command");

		if (text_is(json_string_value(command), line) ||
		    has_words(exec, command, jsonx_get_flag(hook, "takes_payload")))
			return hook;
	}
	return NULL;
}

char *unannounced_claim_typed(struct asker_client *asker, const char *line)
{
	struct message message = { .kind = ASKER_CLAIM_COMMAND };

	if (!asker || !line)
		return NULL;
	message_add_text(&message, line);
	(void)!asker_client_call(asker, &message, ERROR_IGNORED);
	char *typed = message_take_copy(&message);
	message_release(&message);
	return typed;
}
