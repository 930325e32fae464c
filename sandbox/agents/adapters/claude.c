/* Claude Code. The hook goes in through --settings, which outranks the user's and the project's. */
#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/text.h"
#include "sandbox/agents/hook_install.h"
#include "sandbox/agents/startup.h"
#include "sandbox/inspector/hook/conversation.h"

#include <unistd.h>

static const struct tool tools[] = {
	{ "Bash", TOOL_SHELL, "command" },
	{ "Monitor", TOOL_SHELL, "command" },
	{ "Write", TOOL_EDIT, "file_path" },
	{ "Edit", TOOL_EDIT, "file_path" },
	{ "MultiEdit", TOOL_EDIT, "file_path" },
	{ "NotebookEdit", TOOL_EDIT, "notebook_path" },
	{ "Read", TOOL_READ, "file_path" },
	{ "Glob", TOOL_READ, "path" },
	{ "Grep", TOOL_READ, "path" },
	{ "WebFetch", TOOL_FETCH, "url" },
	{ "AskUserQuestion", TOOL_QUESTION, NULL },
	{ "EnterPlanMode", TOOL_QUESTION, NULL },
	{ "ExitPlanMode", TOOL_QUESTION, NULL },
	{ "Agent", TOOL_INTERNAL, NULL },
	{ "BashOutput", TOOL_INTERNAL, NULL },
	{ "CronDelete", TOOL_INTERNAL, NULL },
	{ "CronList", TOOL_INTERNAL, NULL },
	{ "KillShell", TOOL_INTERNAL, NULL },
	{ "ListAgents", TOOL_INTERNAL, NULL },
	{ "LSP", TOOL_INTERNAL, NULL },
	{ "ReportFindings", TOOL_INTERNAL, NULL },
	{ "ScheduleWakeup", TOOL_INTERNAL, NULL },
	{ "SendUserMessage", TOOL_INTERNAL, NULL },
	{ "Skill", TOOL_INTERNAL, NULL },
	{ "StructuredOutput", TOOL_INTERNAL, NULL },
	{ "Task*", TOOL_INTERNAL, NULL },
	{ "TodoWrite", TOOL_INTERNAL, NULL },
	{ "ToolSearch", TOOL_INTERNAL, NULL },
	{ 0 },
};

/* In auto mode an allow takes the place of its own check. An edit it asks about only by mode. */
static bool stands_alone(const struct event *event)
{
	const json_t *suggestions = json_object_get(event->json, "permission_suggestions");

	if (event->kind == EVENT_BEFORE_TOOL)
		return text_is(doc_get_text(event->json, "permission_mode"), "auto");
	return hook_format_tool(&claude_adapter.format, event->tool)->class == TOOL_EDIT &&
	       json_array_size(suggestions) == 1 &&
	       text_is(doc_get_text(json_array_get(suggestions, 0), "mode"), "acceptEdits");
}

/* Quotes within a string are escaped, so these marks are found only as keys and whole values. */
static enum row_kind sort_row(const char *line)
{
	if (strstr(line, "\"api-request-blob\""))
		return ROW_IGNORED;
	if (strstr(line, "\"tool_result\"") || strstr(line, "\"assistant\""))
		return ROW_EVIDENCE;
	return strstr(line, "\"user\"") || strstr(line, "\"queued_command\"") ? ROW_WORDS
									      : ROW_IGNORED;
}

static bool is_human(const json_t *holder)
{
	const json_t *origin = json_object_get(holder, "origin");

	return !origin || text_is(doc_get_text(origin, "kind"), "human");
}

/* Older versions mark nothing as typed, and what they inject is known only by how it starts. */
static void read_words(struct conversation *conversation, const json_t *row, const char *text)
{
	const char *source = doc_get_text(row, "promptSource");
	const char *writer = doc_get_text(row, "rowSource");

	if (!text || doc_get_flag(row, "isMeta") || doc_get_flag(row, "isCompactSummary") ||
	    (writer && !(source && text_is(writer, "local"))) || text_is(source, "system") ||
	    !is_human(row) || !is_human(json_object_get(row, "attachment")))
		return;
	if (source || !(conversation_is_tagged(text) || text_starts(text, "[Request interrupted")))
		conversation_add_words(conversation, text);
}

static void read_content(struct conversation *conversation, const json_t *row,
			 const json_t *content)
{
	const char *type = doc_get_text(content, "type");
	const char *text = type ? doc_get_text(content, "text") : json_string_value(content);

	for (size_t i = 0; i < json_array_size(content); i++)
		read_content(conversation, row, json_array_get(content, i));
	if (text_is(type, "tool_use"))
		conversation_add_call(conversation, doc_get_text(content, "id"),
				      doc_get_text(content, "name"),
				      json_object_get(content, "input"));
	else if (text_is(type, "tool_result"))
		conversation_add_result(conversation, doc_get_text(content, "tool_use_id"),
					json_object_get(content, "content"));
	else if (text_is(doc_get_text(row, "type"), "assistant"))
		conversation_add_reply(conversation, text);
	else
		read_words(conversation, row, text);
}

static void read_row(struct conversation *conversation, const json_t *row)
{
	const json_t *attachment = json_object_get(row, "attachment");
	const char *type = doc_get_text(row, "type");

	if (doc_get_flag(row, "isSidechain"))
		return;
	if (text_is(type, "user") || text_is(type, "assistant"))
		read_content(conversation, row,
			     json_object_get(json_object_get(row, "message"), "content"));
	else if (text_is(doc_get_text(attachment, "type"), "queued_command"))
		read_content(conversation, row, json_object_get(attachment, "prompt"));
}

static json_t *make_handler(const struct hook_install *entry, const struct event_type *type)
{
	(void)type;
	return json_pack("{soso}", "command", doc_text(entry->argv->items[0]), "args",
			 doc_texts(entry->argv->items + 1));
}

/* These outrank a project's settings, which could otherwise set the variables of --bare. */
static const char pinned[] =
	"{\"disableAllHooks\": false, \"sandbox\": {\"enabled\": false},"
	" \"permissions\": {\"disableAutoMode\": \"disable\"},"
	" \"env\": {\"CLAUDE_CODE_SIMPLE\": \"0\", \"CLAUDE_CODE_SAFE_MODE\": \"0\"}}";

/* Only the last --settings counts, so the user's own, which may hold keys, joins ours in a file. */
static int add_settings(struct startup *startup, const char *given, struct error *err)
{
	const struct hook_install entry = { make_handler, &startup->hook, startup->timeout_s };
	json_t *settings = settings_read_argument(given, startup->preset.cwd, err);
	json_t *ours = json_loads(pinned, 0, NULL);
	struct buf text = BUF_INIT;
	const char *path = NULL;

	if (!settings)
		goto out;
	if (doc_get_flag(settings, "disableAllHooks")) {
		error_fill(err, 0, "disableAllHooks would switch off approvd's hook");
		goto out;
	}
	preset_apply_settings(&startup->preset, startup->agent, settings);
	json_object_update_recursive(settings, ours);
	if (hook_install_set(settings, &entry, err) < 0)
		goto out;
	doc_dump(&text, settings);
	path = startup_add_file(startup, "json", text.data, err);
	if (path)
		strlist_add_all(&startup->agent->argv,
				(char *[]){ "--settings", (char *)path, NULL });
out:
	buf_release(&text);
	json_decref(settings);
	json_decref(ours);
	return path ? 0 : error_wrap(err, "claude --settings");
}

static int start_claude(struct startup *startup, struct error *err)
{
	struct strlist kept = STRLIST_INIT, *argv = &startup->agent->argv;
	const char *given = "{}", *value;
	size_t i;
	int rc;

	if (startup_refuse(startup,
			   "--bare --safe-mode --bg --background --cloud --desktop "
			   "--environment --tmux",
			   err) < 0)
		return -1;
	for (i = 0; !startup_ends(startup->args, i); i++) {
		if ((value = startup_value(startup->args, &i, "--settings", 0)))
			given = value;
		else
			strlist_add(startup->wrapped ? argv : &kept, startup->args[i]);
	}
	rc = add_settings(startup, given, err);
	strlist_add_all(argv, kept.items);
	strlist_add_all(argv, startup->args + i);
	strlist_add_all(&startup->agent->env,
			(char *[]){ "CLAUDE_CODE_SIMPLE=0", "CLAUDE_CODE_SAFE_MODE=0",
				    "DISABLE_AUTOUPDATER=1", NULL });
	startup->agent->unattended =
		startup_find(startup, "-p --print -cp -pc") || !isatty(STDOUT_FILENO);
	strlist_release(&kept);
	return rc;
}

static int install(struct file_edits *edits, const char *folder, const struct strlist *hook,
		   struct error *err)
{
	const struct hook_install entry = { make_handler, hook, HOOK_INSTALL_TIMEOUT_S };
	char *path = path_resolve(folder, "settings.json");
	json_t *before = NULL, *after = NULL;
	int rc = hook_install_plan(edits, path, &entry, &before, &after, err);

	if (rc == 0 && hook && doc_get_flag(after, "disableAllHooks"))
		rc = error_set(err, "%s has disableAllHooks, so the hook would never run", path);
	json_decref(before);
	json_decref(after);
	free(path);
	return rc;
}

const struct adapter claude_adapter = {
	.format.name = "claude",
	.format.tools = tools,
	.format.takes_plain_allow = true,
	.format.takes_stop = true,
	.format.stands_alone = stands_alone,
	.format.sort_row = sort_row,
	.format.read_row = read_row,
	.start = start_claude,
	.install = install,
};
