#include "sandbox/supervisor/ask/ask.h"

#include "sandbox/inspector/inspector_protocol.h"
#include "sandbox/supervisor/command.h"

static void add_privilege(json_t *privileges, const json_t *action)
{
	const char *kind = jsonx_get_text(action, "kind"), *path = jsonx_get_text(action, "path"),
		   *host = jsonx_get_text(action, "host"), *op = jsonx_get_text(action, "op");
	bool subtree = text_is(jsonx_get_text(action, "scope"), "subtree");
	json_t *phrase = NULL;

	if (path && op)
		phrase = json_sprintf("%s %s%s", op, path, subtree ? "/**" : "");
	else if (host)
		phrase = json_sprintf("connect %s:%" PRId64, host, jsonx_get_int(action, "port"));
	else if (kind)
		phrase = json_string(text_is(kind, "command") ? "unsandboxed" : kind);
	if (phrase && !jsonx_has_text(privileges, json_string_value(phrase)))
		json_array_append(privileges, phrase);
	json_decref(phrase);
}

/* What an allow gives beyond the sandbox: the action itself, and the grants that go with it. */
static json_t *list_privileges(const struct ask_request *request)
{
	json_t *privileges = json_array();

	if (!request->confined && !request->runs_inside)
		add_privilege(privileges, request->action);
	if (jsonx_has_text(privileges, "unsandboxed")) {
		json_array_append_new(privileges, json_string("host network"));
		json_array_append_new(privileges, json_string("credentials"));
	}
	for (size_t i = 0; i < json_array_size(request->grants); i++)
		add_privilege(privileges, json_array_get(request->grants, i));
	return privileges;
}

json_t *record_build(json_t *common, const struct ask_request *request,
		     const struct inspection *inspection)
{
	const struct command *command = request->command;
	/* A deep copy, because jansson marks a value while it writes it out. */
	json_t *record = json_deep_copy(common);
	struct inspection known = *inspection;

	known.unprotected =
		(known.unprotected || request->is_git_data) && !request->is_control_file;
	jsonx_set_text(record, "repository", inspection->repository);
	json_object_set(record, "action", request->action);
	json_object_set_new(record, "evidence", inspection_to_evidence(&known, request->evidence));
	json_t *caller = command && !text_is(jsonx_get_text(request->action, "kind"), "command")
				 ? command_describe_caller(command)
				 : NULL;
	if (caller)
		json_object_set_new(json_object_get(record, "evidence"), "caller", caller);
	if (command && json_object_get(command->hook, "event"))
		json_object_set_new(json_object_get(record, "evidence"), "user_hook",
				    json_deep_copy(command->hook));
	json_object_set_new(record, "privileges", list_privileges(request));
	jsonx_set_text(record, "justification", request->justification);
	jsonx_set_text(record, "category", record_category_names[request->category]);
	if (request->confined)
		json_object_set_new(record, "confined", json_true());
	if (request->forbidden)
		json_object_set_new(
			record, "restriction",
			json_pack("{ssss}", "decision", "forbidden", "reason", request->forbidden));
	else if (request->failure)
		jsonx_set_text(record, "failure", request->failure->text);
	if (command && command->id[0])
		jsonx_set_text(record, "command_id", command->id);
	return record;
}
