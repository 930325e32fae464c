/* Lists the hooks in an agent's settings, so that the supervisor knows one when it starts. */
#include "sandbox/agents/preset.h"

struct hook_source {
	json_t *list;
	const char *cwd;
	const char *event; /* NULL in a project's settings */
};

/* Some agents put the folder in place of $NAME_PROJECT_DIR themselves, with or without braces. */
static json_t *with_folder(const char *text, const char *cwd)
{
	struct buf out = BUF_INIT;

	while (*text) {
		bool braced = text_starts(text, "${");
		size_t len = *text == '$' ? text_name_length(text + 1 + braced) : 0;
		char *name = mem_strndup(text + (len ? 1 + braced : 0), len);

		if (text_ends(name, "_PROJECT_DIR") && (!braced || text[len + 2] == '}')) {
			buf_add_text(&out, cwd);
			text += len + (braced ? strlen("${}") : strlen("$"));
		} else {
			buf_add_char(&out, *text++);
		}
		free(name);
	}
	json_t *json = jsonx_text(buf_text(&out));
	buf_release(&out);
	return json;
}

/* Takes command. */
static void add(const struct hook_source *source, json_t *command)
{
	json_array_append_new(source->list,
			      json_pack("{soss*}", "command", command, "event", source->event));
}

static void add_handlers(const struct hook_source *source, json_t *value)
{
	const char *command =
		jsonx_get_text(value, json_object_get(value, "bash") ? "bash" : "command");
	json_t *args = json_object_get(value, "args"), *item, *words;
	size_t i;

	json_array_foreach (json_is_array(value) ? value : json_object_get(value, "hooks"), i, item)
		add_handlers(source, item);
	if (command && json_is_array(args)) {
		words = json_pack("[o]", with_folder(command, source->cwd));
		json_array_foreach (args, i, item)
			if (json_is_string(item))
				json_array_append_new(
					words, with_folder(json_string_value(item), source->cwd));
		add(source, words);
	} else if (command) {
		add(source, jsonx_text(command));
		if (strchr(command, '$'))
			add(source, with_folder(command, source->cwd));
	}
}

static void add_event(struct agent *agent, const struct preset *preset, const char *event,
		      json_t *handlers)
{
	add_handlers(&(struct hook_source){ agent->hooks, preset->cwd, event }, handlers);
}

void settings_hooks_add(struct agent *agent, const struct preset *preset, json_t *settings,
			bool of_user)
{
	json_t *notify = json_object_get(settings, "notify"), *value;
	const char *name;

	if (!agent->hooks)
		agent->hooks = json_array();
	json_object_foreach (json_object_get(settings, "hooks"), name, value)
		add_event(agent, preset, of_user ? name : NULL, value);
	/* Such as statusLine. */
	json_object_foreach (settings, name, value)
		if (text_is(jsonx_get_text(value, "type"), "command"))
			add_event(agent, preset, of_user ? name : NULL, value);
	if (of_user && json_is_string(json_array_get(notify, 0)))
		json_array_append_new(agent->hooks,
				      json_pack("{sOsssb}", "command", notify, "event", "notify",
						"takes_payload", true));
}
