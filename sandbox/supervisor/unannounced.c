#include "sandbox/supervisor/unannounced.h"

#include "sandbox/supervisor/user_input.h"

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

static char *without_quoting(const char *text)
{
	struct buf bare = BUF_INIT;

	for (; *text; text++)
		if (!isspace((unsigned char)*text) && !strchr("'\"\\", *text))
			buf_add_char(&bare, *text);
	return buf_take(&bare);
}

/* An agent gives the shell the command as it is, or at the end of a set-up of its own. */
static bool runs_message(const char *message, const void *line)
{
	static const char *const openings[] = { "eval", "-c", "-lc", "{" };
	char *command = without_quoting(message + strspn(message, "!")),
	     *bare = without_quoting(line);
	bool runs = *command && text_is(bare, command);

	for (size_t i = 0; *command && i < COUNT_OF(openings); i++) {
		char *wrapped = mem_printf("%s%s", openings[i], command);
		const char *at = strstr(bare, wrapped);

		runs |= at && strchr("<&;}", at[strlen(wrapped)]);
		free(wrapped);
	}
	free(command);
	free(bare);
	return runs;
}

char *unannounced_claim_typed(struct user_input *user_input, const char *line)
{
	return user_input && line ? user_input_claim_command(user_input, runs_message, line) : NULL;
}
