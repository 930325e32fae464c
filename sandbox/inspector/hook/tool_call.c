#include "sandbox/inspector/hook/tool_call.h"

#include "policy/config/config.h"
#include "policy/domain.h"
#include "policy/known/tools.h"
#include "policy/rules/judge.h"
#include "sandbox/inspector/evidence/secret_sources.h"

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
static void describe_edit(struct tool_call *call, json_t *action, const struct event *event,
			  const char *key)
{
	json_t *change = json_copy(event->input);
	struct buf patch = BUF_INIT;

	json_object_del(change, key);
	buf_printf(&patch, "*** Begin Patch\n*** %s File: %s\n",
		   access(call->paths.items[0], F_OK) == 0 ? "Update" : "Add",
		   call->paths.items[0]);
	add_patch_lines(&patch, key, change);
	buf_add_text(&patch, "*** End Patch\n");
	jsonx_set_text(action, "patch", patch.data);
	buf_release(&patch);
	json_decref(change);
}

static void describe_shell(json_t *action, const struct conversation *conversation,
			   const struct event *event, const char *command)
{
	const char *folder = jsonx_get_text(event->input, "workdir");

	if (!folder)
		folder = conversation_recall(conversation, "folders", event->call_id);
	char *cwd = path_resolve(event->cwd, folder ? folder : ".");
	jsonx_set_text(action, "command", command);
	jsonx_set_text(action, "cwd", cwd);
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

static void describe_permissions(struct tool_call *call, json_t *action, json_t *wanted)
{
	json_t *paths = json_array();

	add_named_paths(paths, wanted);
	json_object_set_new(action, "paths", paths);
	if (jsonx_get_flag(json_object_get(wanted, "network"), "enabled"))
		json_object_set_new(action, "hosts", json_pack("[s]", "*"));
	call->evidence = json_pack("{sO*}", "requested", wanted);
	call->category = CATEGORY_REQUEST_PERMISSIONS;
}

/*
 * An agent that joins a server's name to its tool's with one sign lists its servers in the event.
 * If two of them fit, the name stays in one piece, which no server's allow rule matches.
 */
static json_t *name_tool(const struct event *event)
{
	size_t i, fits = 0, len = 0;
	json_t *server;

	json_array_foreach (json_object_get(event->json, "mcp_servers"), i, server) {
		size_t end = json_string_length(server);

		if (end && text_starts(event->tool, json_string_value(server)) &&
		    event->tool[end] && strchr("_-", event->tool[end])) {
			fits++;
			len = end;
		}
	}
	if (fits == 1)
		return json_sprintf(TOOLS_MCP_PREFIX "%.*s" TOOLS_MCP_SEPARATOR "%s", (int)len,
				    event->tool, event->tool + len + 1);
	return json_sprintf("%s%s", fits ? TOOLS_MCP_PREFIX : "", event->tool);
}

static void describe_tool(struct tool_call *call, json_t *action, const struct event *event,
			  const char *url)
{
	struct host_port site;

	json_object_set_new(action, "name",
			    call->class == TOOL_EXTERNAL ? name_tool(event)
							 : jsonx_text(event->tool));
	if (event->input)
		json_object_set(action, "arguments", event->input);
	if (host_port_of_website(&site, url))
		call->connection = json_pack("{sssssi}", "kind", "network", "host", site.host,
					     "port", site.port);
	if (tools_kind_of(jsonx_get_text(action, "name")) == TOOLS_MCP)
		call->category = CATEGORY_MCP_ELICITATIONS;
}

static enum action_kind describe(struct tool_call *call, json_t *action,
				 const struct conversation *conversation, const struct event *event,
				 const char *key, const char *value)
{
	switch (call->class) {
	case TOOL_SHELL:
		describe_shell(action, conversation, event, value);
		call->justification = jsonx_get_text(event->input, "description");
		return ACTION_COMMAND;
	case TOOL_EDIT:
		describe_edit(call, action, event, key);
		return ACTION_PATCH;
	case TOOL_PATCH:
		/* Codex reports a patch with its last line's end, and asks about it without. */
		json_object_set_new(action, "patch",
				    jsonx_bytes(value, strlen(value) - text_ends(value, "\n")));
		return ACTION_PATCH;
	case TOOL_READ:
		jsonx_set_text(action, "op", "read");
		jsonx_set_text(action, "path", call->paths.items[0]);
		return ACTION_FILE;
	case TOOL_TERMINAL:
		jsonx_set_text(action, "input", value);
		jsonx_set_text(action, "command",
			       conversation_recall(conversation, "terminals",
						   jsonx_get_text(event->input, "parent_call_id")));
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

int tool_call_init(struct tool_call *call, const struct conversation *conversation,
		   const struct event *event, struct error *err)
{
	const struct agent_tool *tool = hook_format_tool(conversation->format, event->tool);
	const json_t *member = json_object_get(event->input, tool->key);
	const char *text = tool->key ? json_string_value(member) : "";
	json_t *action = json_pack("{ssso}", "kind", "", "cwd", jsonx_text(event->cwd));

	*call = (struct tool_call){ .action.json = action, .class = tool->class };
	if (tool->class == TOOL_READ && (!member || text_is(text, "")))
		text = ".";
	if (tool->class == TOOL_INTERNAL)
		text = !member || json_is_false(member) ? "" : NULL;
	if (tool->class == TOOL_PERMISSIONS)
		text = json_is_object(member) ? "" : NULL;
	if (!text || !tool_paths_find(&call->paths, tool->class, event->cwd, text)) {
		call->class = TOOL_EXTERNAL;
		text = "";
		strlist_release(&call->paths);
	}
	jsonx_set_text(
		action, "kind",
		action_kind_names[describe(call, action, conversation, event, tool->key, text)]);
	return action_parse(&call->action, action, err);
}

void tool_call_release(struct tool_call *call)
{
	json_decref(call->action.json);
	json_decref(call->connection);
	json_decref(call->evidence);
	strlist_release(&call->paths);
}

bool tool_call_is_held_by_plan(const struct tool_call *call, const struct event *event)
{
	return call->class != TOOL_READ &&
	       text_is(jsonx_get_text(event->json, "permission_mode"), "plan");
}

static void match_filters(struct strlist *paths, json_t *value, const char *folder,
			  const struct evidence_view *view)
{
	json_t *item;
	size_t i;

	if (json_is_string(value))
		named_secrets_match(paths, json_string_value(value), folder, view);
	json_array_foreach (value, i, item)
		match_filters(paths, item, folder, view);
}

void tool_call_find_secrets(struct tool_call *call, const struct event *event,
			    const struct config *config, const struct evidence_view *view)
{
	static const char *const filters[] = { "glob", "include", "include_pattern", "paths" };
	struct strlist paths = STRLIST_INIT;
	struct script script;

	if (config_is_unchecked(config) ||
	    (event && text_list_has("Glob glob find ls list_directory", event->tool)))
		return;
	script_init_action(&script, &call->action, view->wrappers);
	named_secrets_find(&paths, &call->action, &script, view);
	for (size_t i = 0; event && call->class == TOOL_READ && i < COUNT_OF(filters); i++)
		match_filters(&paths, json_object_get(event->input, filters[i]), call->action.path,
			      view);
	if (paths.count && !call->evidence)
		call->evidence = json_object();
	if (paths.count)
		json_object_set_new(call->evidence, "secret_files", jsonx_texts(paths.items));
	script_release(&script);
	strlist_release(&paths);
}

static void judge(const struct tool_call *call, const struct action *action,
		  const struct policy *policy, const struct strlist *workspace,
		  struct judgement *judgement)
{
	json_t *roots = workspace ? jsonx_texts(workspace->items) : NULL;
	const struct record record = {
		.action = *action,
		.workspace = roots,
		.category = call->category,
		.facts.deletes_are_free = call->deletes_are_free,
		.facts.secret_files = json_object_get(call->evidence, "secret_files"),
		.confined = true,
	};

	policy_judge(policy, &record, judgement);
	json_decref(roots);
}

static bool is_denied_fetch(struct tool_call *call, const struct policy *policy)
{
	struct judgement judgement;
	struct action connection;

	if (!call->connection || action_parse(&connection, call->connection, ERROR_IGNORED) < 0)
		return false;
	judge(call, &connection, policy, NULL, &judgement);
	if (judgement.decision != DECISION_DENY)
		return false;
	json_decref(call->action.json);
	call->action = connection;
	call->connection = NULL;
	return true;
}

enum decision tool_call_judge(struct tool_call *call, const struct policy *policy,
			      const struct strlist *workspace)
{
	struct judgement judgement;

	if (call->class == TOOL_INTERNAL)
		return DECISION_ALLOW;
	if (policy->config->asks[CATEGORY_SANDBOX_APPROVAL] && is_denied_fetch(call, policy))
		return DECISION_DENY;
	judge(call, &call->action, policy, workspace, &judgement);
	if (judgement.decision == DECISION_ALLOW)
		return DECISION_ALLOW;
	/* Only a rule forbids a command outright. One that cannot be read is held. */
	return judgement.decision == DECISION_DENY && !judgement.prompted &&
			       (judgement.rule[0] || !call->action.shell)
		       ? DECISION_DENY
		       : DECISION_REVIEW;
}

static void digest(const struct tool_call *call, char hex[HASH_HEX_SIZE])
{
	struct buf text = BUF_INIT;

	jsonx_dump_sorted(&text, call->action.json);
	hash_bytes(text.data, text.len, hex);
	buf_release(&text);
}

void tool_call_note_allowed(const struct tool_call *call, struct conversation *conversation,
			    const struct event *event)
{
	char hex[HASH_HEX_SIZE];

	if (!event->call_id)
		return;
	digest(call, hex);
	conversation_note(conversation, "allowed", hex, event->call_id);
	conversation_note(conversation, "digests", event->call_id, hex);
}

bool tool_call_take_allowed(const struct tool_call *call, struct conversation *conversation,
			    char **id)
{
	char hex[HASH_HEX_SIZE];

	digest(call, hex);
	const char *noted = conversation_recall(conversation, "allowed", hex);
	bool allowed = noted;
	if (noted && id)
		*id = mem_strdup(noted);
	conversation_note(conversation, "allowed", hex, NULL);
	return allowed;
}
