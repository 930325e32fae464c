#include "sandbox/agents/adapter.h"

#include "sandbox/supervisor/process.h"

json_t *agent_api_find(const char *name, char *const *argv, const char *cwd)
{
	const struct adapter *adapter = adapter_find(name);
	json_t *api = json_object(), *settings = json_object();
	struct preset preset;

	preset_init(&preset, name, cwd);
	preset_merge_settings(&preset, "api_settings", settings);
	jsonx_set_text(api, "vendor", jsonx_get_text(preset.json, "review_vendor"));
	if (adapter && adapter->find_api)
		adapter->find_api(api, settings, &preset, argv);
	preset_release(&preset);
	json_decref(settings);
	return api;
}

/* The agent is the hook's parent, or the parent of its shell. 0 if it is neither. */
static pid_t find_agent_process(const char *name)
{
	struct process process = { .parent = getppid() };

	for (int depth = 0; depth < 2 && process_read(&process, process.parent) == 0; depth++)
		if (text_starts(process.name, name))
			return process.pid;
	return 0;
}

json_t *agent_api_find_from_hook(const char *name, const char *cwd)
{
	const struct adapter *adapter = adapter_find(name);
	struct strlist argv = STRLIST_INIT, original = STRLIST_INIT;
	pid_t agent = find_agent_process(name);
	struct preset preset;
	json_t *api, *value;
	const char *variable;

	strlist_add(&argv, name);
	(void)!process_strings(agent, "cmdline", &argv);
	if (adapter->restore_environment) {
		/* /proc shows what a process was started with, before any settings changed it. */
		(void)!process_strings(agent, "environ", &original);
		preset_init(&preset, name, cwd);
		adapter->restore_environment(&preset, &original);
		preset_release(&preset);
	}
	api = agent_api_find(name, argv.items, cwd);
	/* A restored environment lacks what the user's own settings had set. */
	json_object_foreach (json_object_get(api, "env"), variable, value)
		if (adapter->restore_environment && json_is_string(value))
			setenv(variable, json_string_value(value), 1);
	strlist_release(&original);
	strlist_release(&argv);
	return api;
}
