#include "sandbox/agents/agent.h"

#include "policy/base/program.h"
#include "sandbox/agents/adapter.h"

enum { HOOK_SLACK_S = 30 };

/* As in `claude`, `/opt/bin/codex`, `npx @openai/codex@latest` and `bunx opencode-ai`. */
static bool names_agent(const char *word, const char *name)
{
	const char *base = path_name(word);

	return !strchr(word, ' ') && text_starts(base, name) && strchr("-@.", base[strlen(name)]);
}

static void split_command(struct agent_setup *setup, char *const *argv)
{
	size_t at = 0;

	while (argv[at] && !names_agent(argv[at], setup->agent->name))
		at++;
	setup->wrapped = !argv[at];
	if (setup->wrapped)
		at = 0;
	for (size_t i = 0; i <= at; i++)
		strlist_add(&setup->agent->argv, argv[i]);
	setup->args = argv + at + 1;
}

/* No agent starts without a temporary folder, and a read-only sandbox has none. */
static void add_temporary_folder(struct agent *agent, const struct preset *preset)
{
	char *folder = path_resolve(agent->preset.writable.items[0], "approvd-tmp");
	json_t *name;
	size_t i;

	strlist_take(&agent->env, mem_printf("TMPDIR=%s", folder));
	json_array_foreach (json_object_get(preset->json, "tmpdir_variables"), i, name)
		strlist_take(&agent->env, mem_printf("%s=%s", json_string_value(name), folder));
	strlist_take(&agent->folders, folder);
}

static int start_with_hook(struct agent_setup *setup, const struct adapter *adapter,
			   char *const *argv, struct error *err)
{
	const struct config_review *review = &setup->config->review;
	struct agent *agent = setup->agent;

	agent->name = adapter->format.name;
	split_command(setup, argv);
	setup->timeout_s = (review->timeout_ms + review->person_timeout_ms) / 1000 + HOOK_SLACK_S;
	strlist_take(&setup->hook, program_own(NULL));
	strlist_add_all(&setup->hook,
			(char *[]){ "hook", (char *)agent->name, "--injected", NULL });
	strlist_add(&agent->preset.readable, setup->hook.items[0]);
	strlist_add(&agent->preset.controls, setup->hook.items[0]);
	return preset_check_managed(&setup->preset, err) < 0 ? -1 : adapter->start(setup, err);
}

static int apply_preset(struct agent *agent, const char *name, const struct adapter *adapter,
			const struct agent_request *request, struct error *err)
{
	struct agent_setup setup = { .agent = agent, .config = request->config };
	int rc = 0;

	agent->preset.name = name;
	agent->preset.detected = !request->name;
	strlist_take(&agent->notes, mem_printf("using the %s preset", name));
	preset_init(&setup.preset, name, request->cwd);
	preset_apply(&setup.preset, agent);
	if (request->config->mode == SANDBOX_READ_ONLY && agent->preset.writable.count)
		add_temporary_folder(agent, &setup.preset);
	if (adapter)
		rc = start_with_hook(&setup, adapter, request->argv, err);
	if (rc == 0)
		rc = other_hooks_apply(&setup.preset, agent, request, err);
	preset_release(&setup.preset);
	strlist_release(&setup.hook);
	return rc;
}

int agent_new(struct agent **result, const struct agent_request *request, struct error *err)
{
	const char *name = request->name ? request->name : path_name(request->argv[0]);
	const struct preset_file *preset = preset_find(name);
	const struct adapter *adapter = adapter_find(name);
	struct agent *agent;

	if (!preset && request->name && !text_is(name, "generic"))
		return error_set(err, "--agent must be " PRESET_NAMES " or generic, not \"%s\"",
				 name);
	if (!adapter && (request->kontext || request->numbat))
		return error_set(err, "--%s needs an agent's hooks; name the agent with --agent",
				 request->kontext ? "kontext" : "numbat");
	agent = mem_alloc(sizeof(*agent));
	agent->unattended = !adapter;
	if (!adapter)
		strlist_add_all(&agent->argv, request->argv);
	if (preset && apply_preset(agent, preset->name, adapter, request, err) < 0) {
		agent_free(agent);
		return -1;
	}
	*result = agent;
	return 0;
}

void agent_free(struct agent *agent)
{
	if (!agent)
		return;
	struct deferred_close closing = { 0 };

	strlist_release(&agent->preset.writable);
	strlist_release(&agent->preset.layered);
	strlist_release(&agent->preset.readable);
	strlist_release(&agent->preset.controls);
	strlist_release(&agent->preset.env);
	strlist_release(&agent->preset.sockets);
	strlist_release(&agent->argv);
	strlist_release(&agent->env);
	strlist_release(&agent->hosts);
	strlist_release(&agent->run_folders);
	strlist_release(&agent->notes);
	strlist_release(&agent->folders);
	placeholders_release(&agent->held, &closing);
	deferred_close_release(&closing);
	file_edits_release(&agent->files);
	free(agent->prompt);
	free(agent);
}

int agent_prepare(struct agent *agent, struct error *err)
{
	for (size_t i = 0; i < agent->folders.count; i++)
		if (path_make_folders(agent->folders.items[i], err) < 0)
			return -1;
	for (size_t i = 0; i < agent->run_folders.count; i++) {
		struct plan_entry folder = { .path = agent->run_folders.items[i], .type = S_IFDIR };

		if (placeholders_hold(&agent->held, &folder, &folder.type, err) < 0)
			return -1;
	}
	return file_edits_apply(&agent->files, err);
}
