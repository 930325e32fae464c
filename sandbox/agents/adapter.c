#include "sandbox/agents/adapter.h"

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

const char *adapter_add_file(struct agent_setup *setup, const char *ending, char *text,
			     struct error *err)
{
	char *folder = path_state("agents"), *path, hex[HASH_HEX_SIZE];

	hash_bytes(text, strlen(text), hex);
	path = mem_printf("%s/%s-%.16s.%s", folder, setup->agent->name, hex, ending);
	free(folder);
	strlist_take(&setup->agent->preset.readable, path);
	struct file_edit *edit = file_edits_open(&setup->agent->files, path, err);
	if (edit)
		file_edit_set(edit, text);
	else
		free(text);
	return edit ? edit->path : NULL;
}
