#include "sandbox/agents/adapter.h"

static bool is_ours(const json_t *group)
{
	const json_t *handlers = json_object_get(group, "hooks");
	const json_t *handler = json_array_get(handlers, 0);
	const char *command = jsonx_get_text(handler, "command");
	const json_t *first = json_array_get(json_object_get(handler, "args"), 0);

	if (json_array_size(handlers) != 1 || !command)
		return false;
	if (first)
		return text_ends(command, "/approvd") && text_is(json_string_value(first), "hook");
	return strstr(command, "/approvd hook ") || strstr(command, "/approvd' hook ");
}

int hook_install_find(const json_t *settings, const struct event_type *type)
{
	const json_t *groups = jsonx_get_in(settings, "hooks", type->name);

	for (size_t i = 0; i < json_array_size(groups); i++)
		if (is_ours(json_array_get(groups, i)))
			return (int)i;
	return -1;
}

static void take_out(json_t *hooks, const char *event, size_t at)
{
	json_t *groups = json_object_get(hooks, event);

	if (json_array_size(groups) == 1)
		json_object_del(hooks, event);
	else if (at + 1 == json_array_size(groups))
		json_array_remove(groups, at);
	else
		json_array_set_new(groups, at, json_pack("{s[]}", "hooks"));
}

static char *note_line(const struct hook_install *entry, char *line)
{
	if (entry->lines)
		strlist_add_once(entry->lines, line);
	return line;
}

static json_t *make_handler(const struct hook_install *entry, enum event_kind kind)
{
	json_t *handler;

	if (entry->as_shell_line) {
		char *line = note_line(entry, text_shell_line(entry->argv->items));

		handler = json_pack("{so}", "command", jsonx_text(line));
		free(line);
	} else {
		handler = json_pack("{soso}", "command", jsonx_text(entry->argv->items[0]), "args",
				    jsonx_texts(entry->argv->items + 1));
	}
	jsonx_set_text(handler, "type", "command");
	jsonx_set_int(handler, "timeout", entry->timeout_s);
	if (event_decides(kind) && !strlist_has(entry->argv, "--shadow"))
		jsonx_set_text(handler, "onFailure", "block");
	return handler;
}

char *hook_install_guarded_line(const struct hook_install *entry, enum event_kind kind,
				const struct adapter *adapter)
{
	char *hook = text_shell_line(entry->argv->items);
	struct buf line = BUF_INIT, denial = BUF_INIT;

	buf_printf(&line, "timeout --foreground -s KILL %lld %s || ", (long long)entry->timeout_s,
		   hook);
	free(hook);
	/* Any other status would refuse a prompt, or keep a turn from ending. */
	if (!event_decides(kind) || strlist_has(entry->argv, "--shadow")) {
		buf_add_text(&line, "exit 1");
		return note_line(entry, buf_take(&line));
	}
	json_t *reply = json_pack("{s{ssss}}", "hookSpecificOutput", "permissionDecision", "deny",
				  "permissionDecisionReason",
				  "approvd could not review this action, so it was not done. Its "
				  "hook crashed, timed out or is missing.");
	adapter->write_reply(reply);
	jsonx_dump(&denial, reply);
	buf_add_text(&line, "{ echo ");
	text_quote_shell(&line, denial.data);
	buf_add_text(&line, "; exit 2; }");
	json_decref(reply);
	buf_release(&denial);
	return note_line(entry, buf_take(&line));
}

static int set_group(json_t *settings, const struct event_type *type,
		     const struct hook_install *entry, struct error *err)
{
	json_t *hooks = json_object_get(settings, "hooks");
	json_t *groups = json_object_get(hooks, type->name), *handler, *group;
	int at = hook_install_find(settings, type);

	if (groups && !json_is_array(groups))
		return error_set(err, "hooks.%s is not a list", type->name);
	if (!entry->argv || text_is(type->name, entry->missing_event)) {
		if (at >= 0)
			take_out(hooks, type->name, (size_t)at);
		return 0;
	}
	handler = (entry->make_handler ? entry->make_handler : make_handler)(entry, type->kind);
	group = json_pack("{s[o]}", "hooks", handler);
	if (at >= 0)
		json_array_set_new(groups, (size_t)at, group);
	else if (groups)
		json_array_append_new(groups, group);
	else
		json_object_set_new(hooks, type->name, json_pack("[o]", group));
	return 0;
}

int hook_install_set(json_t *settings, const struct hook_install *entry, struct error *err)
{
	bool was_empty = json_is_object(json_object_get(settings, "hooks")) &&
			 !json_object_size(json_object_get(settings, "hooks"));
	json_t *hooks = jsonx_table(settings, "hooks");

	if (!hooks)
		return error_set(err, "hooks is not an object");
	for (const struct event_type *type = entry->events ? entry->events : event_types;
	     type->name; type++)
		if (set_group(settings, type, entry, err) < 0)
			return -1;
	if (!json_object_size(hooks) && !was_empty)
		json_object_del(settings, "hooks");
	return 0;
}

/* Keeps the file's indentation and line ends. */
static char *format_like(const json_t *settings, const char *old)
{
	const char *second_line = old ? strchr(old, '\n') : NULL;
	size_t indent = second_line ? strspn(second_line + 1, " ") : 0;
	char *dump = mem_checked(
		json_dumps(settings, JSON_INDENT(indent ? indent : 2) | JSON_REAL_PRECISION(15)));
	const char *line_end = old && strstr(old, "\r\n") ? "\r\n" : "\n";
	struct buf text = BUF_INIT;

	for (char *rest = dump, *line; (line = strsep(&rest, "\n"));)
		buf_printf(&text, "%s%s", line,
			   rest || !old || text_ends(old, "\n") ? line_end : "");
	free(dump);
	return buf_take(&text);
}

int hook_install_plan(struct file_edits *edits, const char *path, const struct hook_install *entry,
		      json_t **before, json_t **after, struct error *err)
{
	struct file_edit *edit = file_edits_open(edits, path, err);

	if (!edit)
		return -1;
	json_t *old = settings_parse_strict(edit->before ? edit->before : "", err);
	json_t *new = json_deep_copy(old);
	if (!old || hook_install_set(new, entry, err) < 0) {
		json_decref(old);
		json_decref(new);
		return error_wrap(err, "%s", path);
	}
	if (!json_equal(old, new))
		file_edit_set(edit, json_object_size(new) ? format_like(new, edit->before) : NULL);
	*before = old;
	*after = new;
	return 0;
}
