#include "sandbox/agents/tooluse.h"

#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/text.h"
#include "policy/config/config.h"
#include "policy/rules/patch.h"
#include "sandbox/agents/address.h"

#include <unistd.h>

static void add_path(struct tooluse *call, const char *cwd, const char *name)
{
	char *path = name[0] == '/' ? mem_strdup(name) : mem_printf("%s/%s", cwd, name);
	char *real, *slash = path + strlen(path);

	/* The end of the path may not exist yet. */
	for (;;) {
		char *start = mem_strndup(path, slash > path ? (size_t)(slash - path) : 1);

		real = realpath(start, NULL);
		free(start);
		if (real || slash == path)
			break;
		slash = memrchr(path, '/', (size_t)(slash - path));
	}
	strlist_take(&call->paths, path_resolve(real ? real : "/", slash + strspn(slash, "/")));
	free(real);
	free(path);
}

static void add_patch_lines(struct buf *patch, const char *key, json_t *value)
{
	const char *text = json_string_value(value), *name;
	json_t *member;
	size_t i;

	while (text && *text) {
		size_t len = strcspn(text, "\n");

		buf_printf(patch, "%c%.*s\n", text_starts(key, "old") ? '-' : '+', (int)len, text);
		text += len + (text[len] == '\n');
	}
	if (json_is_true(value))
		buf_printf(patch, "@@ %s\n", key);
	json_object_foreach (value, name, member)
		add_patch_lines(patch, name, member);
	json_array_foreach (value, i, member)
		add_patch_lines(patch, key, member);
}

/* Every agent's edit is shown as a patch, so that one set of rules reads them all. */
static void describe_edit(struct tooluse *call, json_t *action, const struct event *event,
			  const char *key, const char *name)
{
	json_t *change = json_copy(event->input);
	struct buf patch = BUF_INIT;

	add_path(call, event->cwd, name);
	json_object_del(change, key);
	buf_printf(&patch, "*** Begin Patch\n*** %s File: %s\n",
		   access(call->paths.items[0], F_OK) == 0 ? "Update" : "Add",
		   call->paths.items[0]);
	add_patch_lines(&patch, key, change);
	buf_add_text(&patch, "*** End Patch\n");
	doc_set_text(action, "patch", patch.data);
	buf_release(&patch);
	json_decref(change);
}

static void describe_patch(struct tooluse *call, json_t *action, const char *cwd, const char *patch)
{
	struct strlist names = STRLIST_INIT;
	size_t len = strlen(patch);

	patch_add_paths(patch, &names);
	for (size_t i = 0; i < names.count; i++)
		add_path(call, cwd, names.items[i]);
	/* Codex reports a patch with its last line's end, and asks about it without. */
	json_object_set_new(action, "patch", doc_bytes(patch, len - text_ends(patch, "\n")));
	strlist_release(&names);
}

static void describe_shell(json_t *action, const struct journal *journal, const struct event *event,
			   const char *command)
{
	const char *folder = doc_get_text(event->input, "workdir");
	char *cwd;

	if (!folder)
		folder = journal_recall(journal, "folders", event->call_id);
	cwd = path_resolve(event->cwd, folder ? folder : ".");
	doc_set_text(action, "command", command);
	doc_set_text(action, "cwd", cwd);
	free(cwd);
}

static void add_named_paths(json_t *paths, json_t *value)
{
	const char *key;
	json_t *member;
	size_t i;

	if (json_is_string(value) && json_string_value(value)[0] == '/')
		json_array_append(paths, value);
	json_object_foreach (value, key, member)
		add_named_paths(paths, member);
	json_array_foreach (value, i, member)
		add_named_paths(paths, member);
}

static void describe_permissions(struct tooluse *call, json_t *action, json_t *wanted)
{
	json_t *paths = json_array();

	add_named_paths(paths, wanted);
	json_object_set_new(action, "paths", paths);
	if (doc_get_flag(json_object_get(wanted, "network"), "enabled"))
		json_object_set_new(action, "hosts", json_pack("[s]", "*"));
	call->evidence = json_pack("{sO*}", "requested", wanted);
	call->category = CATEGORY_REQUEST_PERMISSIONS;
}

static void describe_tool(struct tooluse *call, json_t *action, const struct event *event,
			  const char *url)
{
	struct address address;

	doc_set_text(action, "name", event->tool);
	if (event->input)
		json_object_set(action, "arguments", event->input);
	if (address_parse(&address, url))
		call->connection = json_pack("{sssssi}", "kind", "network", "host", address.host,
					     "port", address.port);
	if (text_starts(event->tool, "mcp__"))
		call->category = CATEGORY_MCP_ELICITATIONS;
}

static enum action_kind describe(struct tooluse *call, json_t *action,
				 const struct journal *journal, const struct event *event,
				 const char *key)
{
	const char *value = key ? doc_get_text(event->input, key) : NULL;

	switch (call->class) {
	case TOOL_SHELL:
		describe_shell(action, journal, event, value);
		call->justification = doc_get_text(event->input, "description");
		return ACTION_COMMAND;
	case TOOL_EDIT:
		describe_edit(call, action, event, key, value);
		return ACTION_PATCH;
	case TOOL_PATCH:
		describe_patch(call, action, event->cwd, value);
		return ACTION_PATCH;
	case TOOL_READ:
		add_path(call, event->cwd, value ? value : ".");
		doc_set_text(action, "op", "read");
		doc_set_text(action, "path", call->paths.items[0]);
		return ACTION_FILE;
	case TOOL_TERMINAL:
		doc_set_text(action, "input", value);
		doc_set_text(action, "command",
			     journal_recall(journal, "terminals",
					    doc_get_text(event->input, "parent_call_id")));
		return ACTION_TERMINAL_INPUT;
	case TOOL_PERMISSIONS:
		describe_permissions(call, action, json_object_get(event->input, key));
		return ACTION_PERMISSIONS;
	case TOOL_EXTERNAL:
	case TOOL_FETCH:
	case TOOL_INTERNAL:
	case TOOL_QUESTION:
		break;
	}
	describe_tool(call, action, event, value);
	return ACTION_TOOL;
}

static bool has_form(const struct tool *tool, const json_t *input)
{
	const json_t *member = tool->key ? json_object_get(input, tool->key) : NULL;

	if (!tool->key || (tool->class == TOOL_READ && !member))
		return true;
	if (tool->class == TOOL_PERMISSIONS)
		return json_is_object(member);
	/* A line's end in a file's name would start another line of the patch. */
	return json_is_string(member) &&
	       !(tool->class == TOOL_EDIT && strpbrk(json_string_value(member), "\r\n"));
}

int tooluse_init(struct tooluse *call, const struct journal *journal, const struct event *event,
		 struct error *err)
{
	const struct tool *tool = adapter_tool(journal->adapter, event->tool);
	bool known = has_form(tool, event->input);
	json_t *action = json_object();

	*call = (struct tooluse){ .class = known ? tool->class : TOOL_EXTERNAL,
				  .action.json = action };
	doc_set_text(action, "kind", "");
	doc_set_text(action, "cwd", event->cwd);
	doc_set_text(
		action, "kind",
		action_kind_name(describe(call, action, journal, event, known ? tool->key : NULL)));
	return action_parse(&call->action, action, err);
}

void tooluse_release(struct tooluse *call)
{
	json_decref(call->action.json);
	json_decref(call->connection);
	json_decref(call->evidence);
	strlist_release(&call->paths);
}

bool tooluse_is_held_by_plan(const struct tooluse *call, const struct event *event)
{
	return call->class != TOOL_READ &&
	       text_is(doc_get_text(event->json, "permission_mode"), "plan");
}

static void judge(const struct tooluse *call, const struct action *action,
		  const struct policy *policy, const struct strlist *workspace,
		  struct judgement *judgement)
{
	json_t *roots = workspace ? doc_texts(workspace->items) : NULL;
	const struct record record = {
		.action = *action, .workspace = roots, .category = call->category, .confined = true
	};

	policy_judge(policy, &record, judgement);
	json_decref(roots);
}

static bool is_denied_fetch(struct tooluse *call, const struct policy *policy)
{
	struct judgement judgement;
	struct action connection;
	struct error ignored;

	if (!call->connection || action_parse(&connection, call->connection, &ignored) < 0)
		return false;
	judge(call, &connection, policy, NULL, &judgement);
	if (judgement.ruling != RULING_FORBID)
		return false;
	json_decref(call->action.json);
	call->action = connection;
	call->connection = NULL;
	return true;
}

enum tooluse_standing tooluse_judge(struct tooluse *call, const struct policy *policy,
				    const struct strlist *workspace)
{
	struct judgement judgement;

	if (policy->config->asks[CATEGORY_SANDBOX_APPROVAL] && is_denied_fetch(call, policy))
		return TOOLUSE_FORBIDDEN;
	judge(call, &call->action, policy, workspace, &judgement);
	if (judgement.ruling == RULING_ROUTINE || judgement.ruling == RULING_ALLOW)
		return TOOLUSE_PASSES;
	/* Only a rule forbids a command outright. One that cannot be read is held. */
	return judgement.ruling == RULING_FORBID && !judgement.prompted &&
			       (judgement.rule[0] || !call->action.shell)
		       ? TOOLUSE_FORBIDDEN
		       : TOOLUSE_HELD;
}
