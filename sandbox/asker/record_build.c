#include "sandbox/asker/record_build.h"

#include "policy/known/lifted_programs.h"

static json_t *describe_network(const json_t *action, const char *host)
{
	const char *credential = jsonx_get_text(action, "credential");
	const char *verb = jsonx_get_flag(action, "read")      ? "read"
			   : json_object_get(action, "push")   ? "this push to"
			   : json_object_get(action, "method") ? "one request to"
							       : "connect";

	return json_sprintf("%s %s:%" PRId64 "%s%s", verb, host, jsonx_get_int(action, "port"),
			    credential ? " with the credential " : "",
			    credential ? credential : "");
}

/* Takes the phrase, which may be NULL. */
static void add_phrase(json_t *privileges, json_t *phrase)
{
	if (phrase && !jsonx_has_text(privileges, json_string_value(phrase)))
		json_array_append(privileges, phrase);
	json_decref(phrase);
}

static void add_privilege(json_t *privileges, const json_t *action)
{
	const char *kind = jsonx_get_text(action, "kind"), *path = jsonx_get_text(action, "path"),
		   *host = jsonx_get_text(action, "host"), *op = jsonx_get_text(action, "op");
	bool subtree = text_is(jsonx_get_text(action, "scope"), "subtree");
	json_t *phrase = NULL;

	if (path && op)
		phrase = json_sprintf("%s %s%s", op, path, subtree ? "/**" : "");
	else if (host)
		phrase = describe_network(action, host);
	else if (jsonx_get_in(action, "push", "refs"))
		phrase = json_string("the expected push");
	else if (kind)
		phrase = json_string(text_is(kind, "command") ? "unsandboxed" : kind);
	add_phrase(privileges, phrase);
	/* What grant_match.c and an install cover besides, and the operation's name does not tell.
	 */
	if (path && subtree && text_is(op, "create"))
		add_phrase(privileges, json_sprintf("metadata of the folders in %s/**", path));
	if (path && jsonx_get_flag(action, "replaces"))
		add_phrase(privileges,
			   json_sprintf(
				   "delete each file in %s/** that a program of the install names",
				   path));
}

/* What an allow gives beyond the sandbox: the action itself, and the grants that go with it. */
static json_t *list_privileges(const struct record_parts *parts)
{
	const struct lifted_program *lifted =
		lifted_program_find(jsonx_get_text(parts->evidence, "lifted"));

	if (lifted)
		return jsonx_texts((char *const *)lifted->needs->privileges);
	json_t *privileges = json_array();
	if (!parts->confined && !parts->runs_inside)
		add_privilege(privileges, parts->action);
	if (jsonx_has_text(privileges, "unsandboxed")) {
		json_array_append_new(privileges, json_string("host network"));
		json_array_append_new(privileges, json_string("credentials"));
	}
	for (size_t i = 0; i < json_array_size(parts->grants); i++)
		add_privilege(privileges, json_array_get(parts->grants, i));
	return privileges;
}

json_t *record_build(const json_t *common, const struct record_parts *parts,
		     const struct inspection *inspection)
{
	/* A deep copy, because jansson marks a value while it writes it out. */
	json_t *record = json_deep_copy(common);
	struct inspection known = *inspection;

	known.unprotected = (known.unprotected || parts->is_git_data) && !parts->is_control_file;
	jsonx_set_text(record, "repository", inspection->repository);
	json_object_set(record, "action", parts->action);
	json_object_set_new(record, "evidence", inspection_to_evidence(&known, parts->evidence));
	if (!text_is(jsonx_get_text(parts->action, "kind"), "command") && parts->caller)
		json_object_set(json_object_get(record, "evidence"), "caller", parts->caller);
	if (json_object_get(parts->user_hook, "event"))
		json_object_set(json_object_get(record, "evidence"), "user_hook", parts->user_hook);
	json_object_set_new(record, "privileges", list_privileges(parts));
	jsonx_set_text(record, "justification", parts->justification);
	jsonx_set_text(record, "category", record_category_names[parts->category]);
	if (parts->confined)
		json_object_set_new(record, "confined", json_true());
	if (parts->forbidden)
		json_object_set_new(
			record, "restriction",
			json_pack("{ssss}", "decision", "forbidden", "reason", parts->forbidden));
	else if (parts->failure)
		jsonx_set_text(record, "failure", parts->failure);
	if (parts->command_id && *parts->command_id)
		jsonx_set_text(record, "command_id", parts->command_id);
	return record;
}
