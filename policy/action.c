#include "policy/action.h"

#include "policy/field.h"

const char *const action_kind_names[] = {
	"command", "file", "network", "patch", "tool", "terminal_input", "permissions",
};
const char *const action_op_names[] = { "read", "write", "create", "delete", "rename", "metadata" };
static const char *const scope_names[] = { "exact", "subtree" };

// clang-format off
#define COMMON_FIELDS(needs_command) \
	{ "kind", FIELD_TEXT, true }, { "command", FIELD_COMMAND, needs_command }, \
	{ "cwd", FIELD_PATH, false }

static const struct field kind_fields[][12] = {
	[ACTION_COMMAND] = { COMMON_FIELDS(true) },
	[ACTION_FILE] = { COMMON_FIELDS(false), { "op", FIELD_TEXT, true },
		{ "path", FIELD_PATH, true }, { "to", FIELD_PATH, false },
		{ "scope", FIELD_TEXT, false } },
	[ACTION_NETWORK] = { COMMON_FIELDS(false), { "host", FIELD_NAME, true },
		{ "port", FIELD_PORT, true }, { "method", FIELD_NAME, false },
		{ "path", FIELD_TEXT, false }, { "credential", FIELD_NAME, false },
		{ "read", FIELD_FLAG, false }, { "body", FIELD_TEXT, false },
		{ "push", FIELD_OBJECT, false } },
	[ACTION_PATCH] = { COMMON_FIELDS(false), { "patch", FIELD_TEXT, true } },
	[ACTION_TOOL] = { COMMON_FIELDS(false), { "name", FIELD_NAME, true },
		{ "arguments", FIELD_ANY, false } },
	[ACTION_TERMINAL_INPUT] = { COMMON_FIELDS(false), { "input", FIELD_TEXT, true } },
	[ACTION_PERMISSIONS] = { COMMON_FIELDS(false), { "paths", FIELD_TEXTS, false },
		{ "hosts", FIELD_TEXTS, false } },
};
// clang-format on

int action_parse(struct action *action, json_t *json, struct error *err)
{
	int kind = field_choose(json, "action.", "kind", action_kind_names,
				COUNT_OF(action_kind_names), -1, err);
	if (kind < 0 || field_check_all(json, "action.", kind_fields[kind], err) < 0)
		return -1;
	int op = field_choose(json, "action.", "op", action_op_names, COUNT_OF(action_op_names), 0,
			      err);
	int scope =
		field_choose(json, "action.", "scope", scope_names, COUNT_OF(scope_names), 0, err);
	if (op < 0 || scope < 0)
		return -1;
	if (kind == ACTION_PERMISSIONS && !json_array_size(json_object_get(json, "paths")) &&
	    !json_array_size(json_object_get(json, "hosts")))
		return error_set(err, "action.paths or action.hosts must name what is asked for");
	*action = (struct action){ .kind = (enum action_kind)kind,
				   .op = (enum file_op)op,
				   .subtree = scope == 1 };
	action_point_at(action, json);
	return 0;
}

void action_point_at(struct action *action, json_t *json)
{
	const json_t *command = json_object_get(json, "command");

	action->json = json;
	action->shell = json_string_value(command);
	action->argv = json_is_array(command) ? command : NULL;
	action->cwd = jsonx_get_text(json, "cwd");
	*(action->kind == ACTION_NETWORK ? &action->request_path : &action->path) =
		jsonx_get_text(json, "path");
	action->to = jsonx_get_text(json, "to");
	action->host = jsonx_get_text(json, "host");
	action->port = (int)jsonx_get_int(json, "port");
	action->method = jsonx_get_text(json, "method");
	action->credential = jsonx_get_text(json, "credential");
	action->only_reads = jsonx_get_flag(json, "read");
	action->push = json_object_get(json, "push");
	action->patch = jsonx_get_text(json, "patch");
	action->name = jsonx_get_text(json, "name");
	action->arguments = json_object_get(json, "arguments");
	action->input = jsonx_get_text(json, "input");
	action->paths = json_object_get(json, "paths");
	action->hosts = json_object_get(json, "hosts");
}

bool action_writes_as_user(const struct action *action)
{
	return action->push || (action->credential && !action->only_reads);
}

static void add_command(const struct action *action, struct buf *out)
{
	if (action->shell)
		buf_add_text(out, action->shell);
	else
		jsonx_quote_shell(out, action->argv);
}

static void describe_push(const json_t *push, struct buf *out)
{
	const json_t *refs = json_object_get(push, "refs");
	const char *url = jsonx_get_text(push, "url");

	buf_printf(out, "push to %s:", url ? url : "?");
	if (!refs)
		buf_printf(out, " %zu LFS objects",
			   json_array_size(json_object_get(push, "lfs_objects")));
	for (size_t i = 0; i < json_array_size(refs); i++) {
		const json_t *ref = json_array_get(refs, i);
		const char *name = jsonx_get_text(ref, "ref"), *old = jsonx_get_text(ref, "old"),
			   *new = jsonx_get_text(ref, "new");

		if (name && old && new)
			buf_printf(out, "%s %s %.7s..%.7s", i ? "," : "", name, old, new);
	}
}

void action_describe(const struct action *action, struct buf *out)
{
	switch (action->kind) {
	case ACTION_COMMAND:
		add_command(action, out);
		return;
	case ACTION_FILE:
		buf_printf(out, "%s %s%s", action_op_names[action->op], action->path,
			   action->subtree ? "/**" : "");
		if (action->to)
			buf_printf(out, " to %s", action->to);
		break;
	case ACTION_NETWORK:
		if (action->push) {
			describe_push(action->push, out);
			break;
		}
		buf_printf(out, "%s %s:%d%s", action->method ? action->method : "connect to",
			   action->host, action->port,
			   action->request_path && *action->request_path != '/' ? " " : "");
		buf_add_text(out, action->request_path ? action->request_path : "");
		if (action->credential)
			buf_printf(out, " with the credential %s", action->credential);
		break;
	case ACTION_PATCH:
		buf_printf(out, "patch %s", action->patch);
		break;
	case ACTION_TOOL:
		buf_printf(out, "tool %s%s", action->name, action->arguments ? " " : "");
		if (action->arguments)
			jsonx_dump(out, action->arguments);
		break;
	case ACTION_TERMINAL_INPUT:
		buf_printf(out, "type %s", action->input);
		break;
	case ACTION_PERMISSIONS:
		buf_add_text(out, "grant ");
		jsonx_quote_shell(out, action->paths);
		if (json_array_size(action->paths) && json_array_size(action->hosts))
			buf_add_char(out, ' ');
		jsonx_quote_shell(out, action->hosts);
		break;
	}
	if (action->shell || action->argv) {
		buf_add_text(out, " (");
		add_command(action, out);
		buf_add_char(out, ')');
	}
}

void action_add_patch_paths(const char *patch, struct strlist *paths)
{
	static const char *const headers[] = { "*** Add File: ",
					       "*** Update File: ",
					       "*** Delete File: ",
					       "*** Move to: ",
					       "--- a/",
					       "+++ b/",
					       "--- ",
					       "+++ " };

	for (const char *line = patch; *(line += strspn(line, "\n")); line += strcspn(line, "\n")) {
		for (size_t i = 0; i < COUNT_OF(headers); i++) {
			if (text_starts(line, headers[i])) {
				const char *path = line + strlen(headers[i]);

				strlist_take(paths, mem_strndup(path, strcspn(path, "\t\r\n")));
				break;
			}
		}
	}
}
