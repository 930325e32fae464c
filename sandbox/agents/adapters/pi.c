/* pi has no hook commands, no prompts and no sandbox. An extension calls approvd's hook. */
#include "embedded/sandbox.h"
#include "sandbox/agents/adapter.h"

#define EXTENSION embedded_sandbox_agents_adapters_pi_extension_js
#define SUBCOMMANDS "install uninstall remove update list config"

static const struct agent_tool tools[] = {
	{ "bash", TOOL_SHELL, "command" },
	{ "write edit", TOOL_EDIT, "path" },
	{ "read grep find ls", TOOL_READ, "path" },
	{ 0 },
};

/* A key there can be a command for pi to run, so pi itself writes it only to renew a login. */
static void protect_keys(struct agent_setup *setup)
{
	char *path = path_resolve(setup->preset.folder, "auth.json");
	json_t *logins = settings_read(path, ERROR_IGNORED), *login;
	const char *provider;
	bool renews = false;

	json_object_foreach (logins, provider, login)
		renews |= text_is(jsonx_get_text(login, "type"), "oauth");
	if (!renews)
		strlist_add(&setup->agent->preset.controls, path);
	json_decref(logins);
	free(path);
}

/* An extension that is named with -e outlasts --no-extensions, and pi ends if it does not load. */
static int start_pi(struct agent_setup *setup, struct error *err)
{
	const char *path = adapter_add_file(
		setup, "js", plugin_make_text(EXTENSION, &setup->hook, setup->timeout_s), err);

	if (!path)
		return -1;
	protect_keys(setup);
	if (!setup->args[0] || !text_list_has(SUBCOMMANDS, setup->args[0]))
		strlist_add_all(&setup->agent->argv, (char *[]){ "-e", (char *)path, NULL });
	strlist_add_all(&setup->agent->argv, setup->args);
	setup->agent->unattended =
		adapter_find_option(setup, "-p --print --mode") || !isatty(STDIN_FILENO);
	strlist_add_all(&setup->agent->env,
			(char *[]){ "PI_SKIP_VERSION_CHECK=1", "PI_TELEMETRY=0", NULL });
	return 0;
}

static int install(struct file_edits *edits, const char *folder, const struct strlist *hook,
		   struct error *err)
{
	return plugin_plan_install(edits, folder, "extensions/approvd.js", EXTENSION, hook, err);
}

const struct adapter pi_adapter = {
	.format.name = "pi",
	.format.tools = tools,
	.format.takes_stop = true,
	.format.stands_alone = adapter_always_stands_alone,
	.start = start_pi,
	.install = install,
};
