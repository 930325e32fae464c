#include "sandbox/agents/adapter.h"

#include <sys/mman.h>

enum { CALL_ID_BYTES = 16 };

static const struct adapter *const adapters[] = { ADAPTERS };

const struct adapter *adapter_find(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(adapters); i++)
		if (text_is(name, adapters[i]->format.name))
			return adapters[i];
	return NULL;
}

const struct hook_format *adapter_find_format(const char *name)
{
	const struct adapter *adapter = adapter_find(name);

	return adapter ? &adapter->format : NULL;
}

bool adapter_options_end(char *const *args, size_t i)
{
	return !args[i] || text_is(args[i], "--");
}

const char *adapter_option_value(char *const *args, size_t *i, const char *name, char letter)
{
	const char *word = args[*i], *rest;

	if (letter && word[0] == '-' && word[1] == letter)
		rest = word + 2;
	else if (text_starts(word, name) && strchr("=", word[strlen(name)]))
		rest = word + strlen(name);
	else
		return NULL;
	if (*rest)
		return rest + (*rest == '=');
	return args[*i + 1] ? args[++*i] : NULL;
}

const char *adapter_find_option(const struct agent_setup *setup, const char *names)
{
	for (size_t i = 0; !adapter_options_end(setup->args, i); i++) {
		char *name = mem_strndup(setup->args[i], strcspn(setup->args[i], "="));
		bool listed = text_list_has(names, name);

		free(name);
		if (listed)
			return setup->args[i];
	}
	return NULL;
}

void adapter_add_operands(const struct agent_setup *setup, const char *valued,
			  struct strlist *operands)
{
	char *const *args = setup->args;
	size_t i;

	for (i = 0; !adapter_options_end(args, i); i++) {
		if (args[i][0] != '-')
			strlist_add(operands, args[i]);
		else if (args[i + 1] && text_list_has(valued, args[i]))
			i++;
	}
	if (args[i])
		strlist_add_all(operands, args + i + 1);
}

int adapter_refuse_options(const struct agent_setup *setup, const char *names, struct error *err)
{
	const char *option = adapter_find_option(setup, names);

	if (option)
		return error_set(err, "%s %s would run without approvd's hook; leave it out",
				 setup->agent->name, option);
	return 0;
}

/* No file can be made inside that commands could not change, so the agent inherits this one. */
static const char *add_sealed_file(struct agent *agent, const char *text, struct error *err)
{
	const struct buf bytes = { .data = (char *)text, .len = strlen(text) };
	int fd = memfd_create("settings", MFD_ALLOW_SEALING);

	if (buf_write_fd(&bytes, fd, "the agent's settings", err) < 0)
		return NULL;
	if (fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) < 0) {
		(void)error_errno(err, "cannot seal the agent's settings");
		return NULL;
	}
	strlist_take(&agent->preset.readable, mem_printf("/proc/%d/fd/%d", getpid(), fd));
	return agent->preset.readable.items[agent->preset.readable.count - 1];
}

const char *adapter_add_file(struct agent_setup *setup, const char *ending, char *text,
			     struct error *err)
{
	char *path, hex[HASH_HEX_SIZE];
	const char *result = NULL;
	struct file_edit *edit;

	hash_bytes(text, strlen(text), hex);
	path = mem_printf("%s/%s-%.16s.%s", setup->file_folder, setup->agent->name, hex, ending);
	strlist_take(&setup->agent->preset.readable, path);
	if (setup->inside && access(path, R_OK) == 0) {
		result = path;
	} else if (setup->inside && text_is(ending, "json")) {
		result = add_sealed_file(setup->agent, text, err);
	} else if (setup->inside) {
		/* An agent knows the other kinds by a name, which a sealed file lacks. */
		error_fill(err, 0,
			   "%s needs other settings for approvd's hook than when the run began; "
			   "start it in a run of its own",
			   setup->agent->name);
	} else if ((edit = file_edits_open(&setup->agent->files, path, err))) {
		file_edit_set(edit, mem_strdup(text));
		result = path;
	}
	free(text);
	return result;
}

int adapter_add_ask_rules(struct agent_setup *setup, json_t *rules, struct error *err)
{
	json_t *file = json_pack("{so}", "ask_rules", rules);
	struct buf text = BUF_INIT;
	const char *path = "";

	if (json_array_size(rules)) {
		jsonx_dump(&text, file);
		if ((path = adapter_add_file(setup, "json", buf_take(&text), err)))
			strlist_add_all(&setup->hook,
					(char *[]){ "--ask-rules", (char *)path, NULL });
	}
	json_decref(file);
	return path ? 0 : -1;
}

void adapter_read_prompt(struct agent_setup *setup, const char *interactive, const char *otherwise)
{
	const char *given = NULL;

	for (size_t i = 0; !given && !adapter_options_end(setup->args, i); i++) {
		given = adapter_option_value(setup->args, &i, "--prompt", 'p');
		if (!given)
			given = adapter_option_value(setup->args, &i, interactive, 'i');
	}
	free(setup->agent->prompt);
	setup->agent->prompt = mem_strdup(given ? given : otherwise);
}

bool adapter_always_stands_alone(const struct event *event)
{
	(void)event;
	return true;
}

void adapter_add_link(struct agent_setup *setup, const char *path, const char *target)
{
	if (strlist_has(&setup->agent->links, path))
		return;
	strlist_add(&setup->agent->links, path);
	strlist_add(&setup->agent->link_targets, target);
}

void adapter_set_call_id(json_t *event, const struct hook_format *format)
{
	const char *name = jsonx_get_text(event, "tool_name");
	const struct agent_tool *tool = hook_format_tool(format, name);
	const json_t *input = json_object_get(event, "tool_input");
	const char *subject = tool->key ? jsonx_get_text(input, tool->key) : NULL;
	char hex[HASH_HEX_SIZE];
	struct hash hash;

	if (!name || !input)
		return;
	hash_init(&hash);
	hash_add_field(&hash, name);
	hash_add_field(&hash, jsonx_get_text(input, "description"));
	/* The hook may put lines before a command, and an agent may amend an edit's content. */
	if (subject)
		hash_add_field(&hash,
			       strrchr(subject, '\n') ? strrchr(subject, '\n') + 1 : subject);
	else
		jsonx_hash(&hash, input);
	hash_finish(&hash, hex);
	json_object_set_new(event, "tool_use_id", jsonx_bytes(hex, CALL_ID_BYTES));
}
