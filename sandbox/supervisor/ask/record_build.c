#include "sandbox/supervisor/ask/ask.h"

#include "sandbox/inspector/inspector_protocol.h"
#include "sandbox/supervisor/command.h"

#include <sys/utsname.h>

static json_t *describe_run(const struct ask_options *options, const char *id)
{
	static const char *const networks[] = {
		[PLAN_NETWORK_PROXY] = "proxy",
		[PLAN_NETWORK_HOST] = "host",
	};
	const struct config *config = options->config;
	const struct plan *plan = options->plan;
	json_t *run = json_object(), *boundary = json_object(), *writable = json_array();

	for (size_t i = 0; i < plan->entry_count; i++) {
		const struct plan_entry *entry = &plan->entries[i];

		if (entry->access == PLAN_WRITE && entry->origin != ORIGIN_SYSTEM &&
		    entry->origin != ORIGIN_CACHE)
			json_array_append_new(writable, jsonx_text(entry->path));
	}
	json_object_set_new(boundary, "confined", json_boolean(plan->confined));
	json_object_set_new(boundary, "writable", writable);
	jsonx_set_text(boundary, "network", networks[plan->network]);
	jsonx_set_text(boundary, "profile", config->profile);
	jsonx_set_text(run, "id", id);
	jsonx_set_text(run, "mode", config_mode_names[config->mode]);
	json_object_set_new(run, "boundary", boundary);
	return run;
}

json_t *record_build_common(const struct ask_options *options, const char *thread)
{
	json_t *common = json_object();
	struct utsname machine;

	jsonx_set_text(common, "thread", thread);
	jsonx_set_text(common, "ask", record_asking_names[options->asking]);
	json_object_set_new(common, "workspace", jsonx_texts(options->plan->workspace.items));
	json_object_set_new(common, "run", describe_run(options, thread));
	if (uname(&machine) == 0 && machine.nodename[0])
		jsonx_set_text(common, "machine", machine.nodename);
	return common;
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
