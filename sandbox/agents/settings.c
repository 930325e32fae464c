#include "sandbox/agents/settings.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "policy/config/toml.h"

static char *skip_string(char *at)
{
	for (at++; *at && *at != '"'; at++)
		at += at[0] == '\\' && at[1];
	return at + (*at == '"');
}

static char *skip_comment(char *at)
{
	char *end;

	if (text_starts(at, "//"))
		return at + strcspn(at, "\n");
	end = text_starts(at, "/*") ? strstr(at + 2, "*/") : NULL;
	return end ? end + 2 : at;
}

/* Blanks comments and trailing commas where they stand, so that an error's position holds. */
static void blank_extras(char *at)
{
	char *comma = NULL;

	while (*at) {
		char *end = *at == '/' ? skip_comment(at) : at;

		for (; at < end; at++)
			*at = *at == '\n' ? '\n' : ' ';
		if (*at == '/' && skip_comment(at) != at)
			continue;
		if (comma && (*at == '}' || *at == ']'))
			*comma = ' ';
		if (!strchr(" \t\r\n", *at))
			comma = *at == ',' ? at : NULL;
		at = *at == '"' ? skip_string(at) : at + (*at != '\0');
	}
}

static json_t *parse_object(const char *text, struct error *err)
{
	json_t *json =
		text[strspn(text, " \t\r\n")] ? doc_parse(text, strlen(text), err) : json_object();

	if (!json || json_is_object(json))
		return json;
	json_decref(json);
	error_fill(err, 0, "the settings are not a JSON object");
	return NULL;
}

json_t *settings_parse_json(const char *text, struct error *err)
{
	char *plain = mem_strdup(text);
	json_t *json;

	blank_extras(plain);
	json = parse_object(plain, err);
	free(plain);
	return json;
}

static json_t *without_lines(const json_t *node)
{
	json_t *value = json_copy(toml_value(node)), *member;
	const char *key;
	size_t i;

	json_object_foreach (toml_value(node), key, member)
		json_object_set_new(value, key, without_lines(member));
	json_array_foreach (toml_value(node), i, member)
		json_array_set_new(value, i, without_lines(member));
	return value;
}

json_t *settings_parse_toml(const char *text, struct error *err)
{
	int line = 0;
	json_t *node = toml_parse(text, strlen(text), &line, err);
	json_t *json = node ? without_lines(node) : NULL;

	if (!node)
		error_prepend(err, "line %d", line);
	json_decref(node);
	return json;
}

json_t *settings_read(const char *path, struct error *err)
{
	struct buf text = BUF_INIT;
	json_t *json = NULL;

	if (buf_read_file(&text, path, CHANGES_MAX_BYTES, err) == 0) {
		json = text_ends(path, ".toml") ? settings_parse_toml(buf_text(&text), err)
						: settings_parse_json(buf_text(&text), err);
		if (!json)
			error_prepend(err, "%s", path);
	}
	buf_release(&text);
	return json;
}

json_t *settings_table(json_t *settings, const char *key)
{
	json_t *table = json_object_get(settings, key);

	if (!table && settings) {
		table = json_object();
		json_object_set_new(settings, key, table);
	}
	return json_is_object(table) ? table : NULL;
}

char *settings_hook_line(const struct strlist *hook)
{
	struct buf line = BUF_INIT;

	for (size_t i = 0; i < hook->count; i++) {
		buf_add_text(&line, i ? " " : "");
		text_quote_shell(&line, hook->items[i]);
	}
	return buf_take(&line);
}

static bool is_ours(const json_t *group)
{
	const json_t *handlers = json_object_get(group, "hooks");
	const json_t *handler = json_array_get(handlers, 0);
	const char *command = doc_get_text(handler, "command");
	const json_t *first = json_array_get(json_object_get(handler, "args"), 0);

	if (json_array_size(handlers) != 1 || !command)
		return false;
	if (first)
		return text_ends(command, "/approvd") && text_is(json_string_value(first), "hook");
	return strstr(command, "/approvd hook ") || strstr(command, "/approvd' hook ");
}

int settings_find_hook(const json_t *settings, const struct event_type *type)
{
	const json_t *groups = json_object_get(json_object_get(settings, "hooks"), type->name);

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

static int set_group(json_t *settings, const struct event_type *type,
		     const struct hook_entry *entry, struct error *err)
{
	json_t *hooks = json_object_get(settings, "hooks");
	json_t *groups = json_object_get(hooks, type->name), *handler, *group;
	int at = settings_find_hook(settings, type);

	if (groups && !json_is_array(groups))
		return error_set(err, "hooks.%s is not a list", type->name);
	handler = entry->argv ? entry->make(entry, type) : NULL;
	if (!handler) {
		if (at >= 0)
			take_out(hooks, type->name, (size_t)at);
		return 0;
	}
	group = json_pack("{s[o]}", "hooks", handler);
	if (at >= 0)
		json_array_set_new(groups, (size_t)at, group);
	else if (groups)
		json_array_append_new(groups, group);
	else
		json_object_set_new(hooks, type->name, json_pack("[o]", group));
	return 0;
}

int settings_set_hook(json_t *settings, const struct hook_entry *entry, struct error *err)
{
	bool was_empty = json_is_object(json_object_get(settings, "hooks")) &&
			 !json_object_size(json_object_get(settings, "hooks"));
	json_t *hooks = settings_table(settings, "hooks");

	if (!hooks)
		return error_set(err, "hooks is not an object");
	for (const struct event_type *type = event_types; type->name; type++)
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

int settings_plan_hook(struct changes *changes, const char *path, const struct hook_entry *entry,
		       json_t **before, json_t **after, struct error *err)
{
	struct change *change = changes_open(changes, path, err);
	json_t *old, *new;

	if (!change)
		return -1;
	old = parse_object(change->before ? change->before : "", err);
	new = json_deep_copy(old);
	if (!old || settings_set_hook(new, entry, err) < 0) {
		json_decref(old);
		json_decref(new);
		return error_wrap(err, "%s", path);
	}
	if (!json_equal(old, new))
		change_set(change, json_object_size(new) ? format_like(new, change->before) : NULL);
	*before = old;
	*after = new;
	return 0;
}
