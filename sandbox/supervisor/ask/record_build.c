#include "sandbox/supervisor/ask/ask.h"

#include "sandbox/inspector/inspector_protocol.h"
#include "sandbox/supervisor/command.h"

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
