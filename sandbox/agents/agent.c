#include "sandbox/agents/agent.h"

#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/text.h"
#include "policy/config/config.h"
#include "sandbox/agents/other_hooks.h"
#include "sandbox/agents/startup.h"

#include <sys/stat.h>

enum { HOOK_SLACK_S = 30 };

/* As in `claude`, `/opt/bin/codex`, `npx @openai/codex@latest` and `bunx opencode-ai`. */
static bool names_agent(const char *word, const char *name)
{
	const char *base = path_name(word);

	return !strchr(word, ' ') && text_starts(base, name) && strchr("-@.", base[strlen(name)]);
}

static void split_command(struct startup *startup, char *const *argv)
{
	size_t at = 0;

	while (argv[at] && !names_agent(argv[at], startup->agent->name))
		at++;
	startup->wrapped = !argv[at];
	if (startup->wrapped)
		at = 0;
	for (size_t i = 0; i <= at; i++)
		strlist_add(&startup->agent->argv, argv[i]);
	startup->args = argv + at + 1;
}

static void add_hook_command(struct startup *startup)
{
	strlist_take(&startup->hook, startup_program());
	strlist_add(&startup->hook, "hook");
	strlist_add(&startup->hook, startup->agent->name);
	strlist_add(&startup->hook, "--injected");
	strlist_add(&startup->agent->preset.readable, startup->hook.items[0]);
	strlist_add(&startup->agent->preset.controls, startup->hook.items[0]);
}

/* No agent starts without a temporary folder, and a read-only sandbox has none. */
static void add_temporary_folder(struct agent *agent)
{
	char *folder = path_resolve(agent->preset.writable.items[0], "approvd-tmp");

	strlist_take(&agent->env, mem_printf("TMPDIR=%s", folder));
	strlist_take(&agent->env, mem_printf("CLAUDE_CODE_TMPDIR=%s", folder));
	strlist_take(&agent->folders, folder);
}

static int set_up(struct agent *agent, const struct adapter *adapter,
		  const struct agent_request *request, struct error *err)
{
	const struct config_review *review = &request->config->review;
	struct startup startup = {
		.agent = agent,
		.config = request->config,
		.timeout_s = (review->timeout_ms + review->person_timeout_ms) / 1000 + HOOK_SLACK_S,
	};
	int rc;

	agent->name = agent->preset.name = adapter->format.name;
	agent->preset.detected = !request->name;
	strlist_take(&agent->notes, mem_printf("using the %s preset", adapter->format.name));
	split_command(&startup, request->argv);
	add_hook_command(&startup);
	preset_init(&startup.preset, adapter->format.name, request->cwd);
	preset_apply(&startup.preset, agent);
	if (request->config->mode == SANDBOX_READ_ONLY)
		add_temporary_folder(agent);
	rc = preset_check_managed(&startup.preset, err);
	if (rc == 0)
		rc = adapter->start(&startup, err);
	if (rc == 0)
		rc = other_hooks_apply(&startup.preset, agent, request, err);
	agent->reads_stdin = true;
	preset_release(&startup.preset);
	strlist_release(&startup.hook);
	return rc;
}

static int set_up_plain(struct agent *agent, const struct agent_request *request, struct error *err)
{
	if (request->name && !text_is(request->name, "generic"))
		return error_set(err,
				 "--agent must be claude, codex, opencode or generic, not \"%s\"",
				 request->name);
	if (request->kontext || request->numbat)
		return error_set(err, "--%s needs an agent's hooks; name the agent with --agent",
				 request->kontext ? "kontext" : "numbat");
	strlist_add_all(&agent->argv, request->argv);
	agent->unattended = true;
	return 0;
}

int agent_new(struct agent **result, const struct agent_request *request, struct error *err)
{
	const struct adapter *adapter =
		adapter_find(request->name ? request->name : path_name(request->argv[0]));
	struct agent *agent = mem_alloc(sizeof(*agent));

	if ((adapter ? set_up(agent, adapter, request, err) : set_up_plain(agent, request, err)) <
	    0) {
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
	struct strlist *lists[] = {
		&agent->preset.writable,
		&agent->preset.layered,
		&agent->preset.readable,
		&agent->preset.controls,
		&agent->preset.env,
		&agent->preset.sockets,
		&agent->argv,
		&agent->env,
		&agent->hosts,
		&agent->fillers,
		&agent->notes,
		&agent->folders,
	};

	for (size_t i = 0; i < COUNT_OF(lists); i++)
		strlist_release(lists[i]);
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
	for (size_t i = 0; i < agent->fillers.count; i++) {
		struct plan_entry filler = { .path = agent->fillers.items[i], .type = S_IFDIR };

		if (placeholders_hold(&agent->held, &filler, &filler.type, err) < 0)
			return -1;
	}
	return file_edits_apply(&agent->files, err);
}
