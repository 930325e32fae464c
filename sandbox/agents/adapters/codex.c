/* Codex. The hook and its trust go in through -c, which outranks the user's and the project's. */
#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/text.h"
#include "sandbox/agents/codex_options.h"
#include "sandbox/agents/codex_transcript.h"
#include "sandbox/agents/codex_trust.h"
#include "sandbox/agents/startup.h"

#define VALUED_OPTIONS                                                                           \
	"-c --config --enable --disable -i --image -m --model --local-provider -p --profile -s " \
	"--sandbox -C --cd --add-dir -a --ask-for-approval"

static const struct tool tools[] = {
	{ "Bash", TOOL_SHELL, "command" },
	{ "apply_patch", TOOL_PATCH, "command" },
	{ "view_image", TOOL_READ, "path" },
	{ "write_stdin", TOOL_TERMINAL, "chars" },
	{ "request_permissions", TOOL_PERMISSIONS, "permissions" },
	{ "request_user_input", TOOL_QUESTION, NULL },
	{ "spawn_agent", TOOL_INTERNAL, NULL },
	{ "multi_agent_v*", TOOL_INTERNAL, NULL },
	{ "collaboration*", TOOL_INTERNAL, NULL },
	{ "list_agent_models", TOOL_INTERNAL, NULL },
	{ "list_mcp_resource*", TOOL_INTERNAL, NULL },
	{ "create_goal", TOOL_INTERNAL, NULL },
	{ "get_goal", TOOL_INTERNAL, NULL },
	{ "update_goal", TOOL_INTERNAL, NULL },
	{ "update_plan", TOOL_INTERNAL, NULL },
	{ "tool_search", TOOL_INTERNAL, NULL },
	{ "clock*", TOOL_INTERNAL, NULL },
	{ 0 },
};

static json_t *make_handler(const struct hook_install *entry, const struct event_type *type)
{
	char *line = hook_install_line(entry->argv);
	json_t *handler = type->key ? json_pack("{so}", "command", doc_text(line)) : NULL;

	free(line);
	return handler;
}

static void set_mode(struct startup *startup)
{
	static const char *const unattended[] = { "exec", "e", "review" };
	struct strlist operands = STRLIST_INIT;
	const char *first;

	startup_add_operands(startup, VALUED_OPTIONS, &operands);
	first = operands.count ? operands.items[0] : NULL;
	startup->agent->unattended = text_index(first, unattended, COUNT_OF(unattended)) >= 0;
	strlist_release(&operands);
}

static int start_codex(struct startup *startup, struct error *err)
{
	const struct hook_install entry = { make_handler, &startup->hook, startup->timeout_s };
	json_t *given;
	size_t i;
	int rc;

	if (startup_refuse(startup, "--remote --cloud", err) < 0)
		return -1;
	if (startup_find(startup, "--approve-for-me --not-so-yolo"))
		return error_set(err, "give --approve-for-me to approvd run, not to codex");
	if (!(given = codex_options_read(startup, err)))
		return -1;
	for (i = 0; !startup_ends(startup->args, i); i++)
		strlist_add(&startup->agent->argv, startup->args[i]);
	set_mode(startup);
	rc = codex_options_add(startup, given, &entry, err);
	strlist_add_all(&startup->agent->argv, startup->args + i);
	json_decref(given);
	return rc;
}

static int install(struct file_edits *edits, const char *folder, const struct strlist *hook,
		   struct error *err)
{
	const struct hook_install entry = { make_handler, hook, HOOK_INSTALL_TIMEOUT_S };
	/* Codex resolves the links in $CODEX_HOME, and in no other part of the key. */
	char *real = text_starts(getenv("CODEX_HOME") ? getenv("CODEX_HOME") : "", "/")
			     ? realpath(folder, NULL)
			     : NULL;
	char *hooks = path_resolve(real ? real : folder, "hooks.json");
	char *config = path_resolve(folder, "config.toml");
	json_t *before = NULL, *after = NULL;
	int rc = hook_install_plan(edits, hooks, &entry, &before, &after, err);
	json_t *old = codex_trust_records(before, hooks), *new = codex_trust_records(after, hooks);

	if (rc == 0)
		rc = codex_trust_plan(edits, config, old, new, err);
	json_decref(before);
	json_decref(after);
	json_decref(old);
	json_decref(new);
	free(real);
	free(hooks);
	free(config);
	return rc;
}

const struct adapter codex_adapter = {
	.format.name = "codex",
	.format.tools = tools,
	.format.sort_row = codex_transcript_sort_row,
	.format.read_row = codex_transcript_read_row,
	.start = start_codex,
	.install = install,
};
