#include "sandbox/agents/adapter.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"

#include <unistd.h>

enum { PROC_FILE_MAX_BYTES = 8 << 20 };

const char *agent_api_variable(const json_t *env, const char *name)
{
	const char *value = doc_get_text(env, name) ? doc_get_text(env, name) : getenv(name);

	return value && *value ? value : NULL;
}

json_t *agent_api_find(const char *name, char *const *argv, const char *cwd)
{
	const struct adapter *adapter = adapter_find(name);
	json_t *api = json_object(), *settings = json_object();
	struct preset preset;

	preset_init(&preset, name, cwd);
	preset_merge_settings(&preset, "api_settings", settings);
	doc_set_text(api, "vendor", doc_get_text(preset.json, "review_vendor"));
	if (adapter && adapter->find_api)
		adapter->find_api(api, settings, &preset, argv);
	preset_release(&preset);
	json_decref(settings);
	return api;
}

/* Adds the NUL-separated words of a file in /proc/PID; none if it cannot be read. */
static void read_proc(pid_t pid, const char *name, struct strlist *words)
{
	char *path = mem_printf("/proc/%d/%s", pid, name);
	struct buf text = BUF_INIT;
	struct error ignored;

	if (buf_read_file(&text, path, PROC_FILE_MAX_BYTES, &ignored) == 0)
		for (size_t at = 0; at < text.len; at += strlen(text.data + at) + 1)
			strlist_add(words, text.data + at);
	buf_release(&text);
	free(path);
}

/* The agent is the hook's parent, or the parent of its shell. 0 if it is neither. */
static pid_t find_agent_process(const char *name)
{
	pid_t pid = getppid(), found = 0;

	for (int depth = 0; depth < 2 && !found; depth++) {
		struct strlist stat = STRLIST_INIT;
		const char *end;

		read_proc(pid, "stat", &stat);
		end = stat.count ? strrchr(stat.items[0], ')') : NULL;
		if (end && text_starts(strchr(stat.items[0], '(') + 1, name))
			found = pid;
		else if (end)
			pid = (pid_t)strtol(end + strlen(") S"), NULL, 10);
		strlist_release(&stat);
	}
	return found;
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
	read_proc(agent, "cmdline", &argv);
	if (adapter->restore_environment) {
		/* /proc shows what a process was started with, before any settings changed it. */
		read_proc(agent, "environ", &original);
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
