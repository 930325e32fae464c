#include "sandbox/supervisor/ask/record_build.h"

#include "policy/config/config.h"
#include "policy/rules/policy.h"
#include "sandbox/inspector/evidence/repository.h"
#include "sandbox/plan/plan.h"
#include "sandbox/supervisor/command.h"

#include <sys/utsname.h>

static void name_repository(json_t *record, const char *cwd, const struct evidence_view *view)
{
	struct repository repository;

	repository_init(&repository, cwd, view);
	doc_set_text(record, "repository", repository.top);
	repository_release(&repository);
}

static json_t *describe_run(const struct ask_options *options, const char *id)
{
	static const char *const networks[] = {
		[PLAN_NETWORK_PROXY] = "proxy",
		[PLAN_NETWORK_HOST] = "host",
	};
	const struct config *config = options->policy->config;
	const struct plan *plan = options->plan;
	json_t *run = json_object(), *boundary = json_object(), *writable = json_array();

	for (size_t i = 0; i < plan->entry_count; i++) {
		const struct plan_entry *entry = &plan->entries[i];

		if (entry->access == PLAN_WRITE && entry->origin != ORIGIN_SYSTEM &&
		    entry->origin != ORIGIN_CACHE)
			json_array_append_new(writable, doc_text(entry->path));
	}
	json_object_set_new(boundary, "confined", json_boolean(plan->confined));
	json_object_set_new(boundary, "writable", writable);
	doc_set_text(boundary, "network", networks[plan->network]);
	doc_set_text(boundary, "profile", config->profile);
	doc_set_text(run, "id", id);
	doc_set_text(run, "mode", config_mode_names[config->mode]);
	json_object_set_new(run, "boundary", boundary);
	return run;
}

json_t *docket_common(const struct ask_options *options, const char *thread)
{
	json_t *common = json_object();
	struct utsname machine;

	doc_set_text(common, "thread", thread);
	doc_set_text(common, "ask", record_asking_name(options->asking));
	doc_set_text(common, "agent", options->agent);
	json_object_set_new(common, "workspace", doc_texts(options->plan->workspace.items));
	json_object_set_new(common, "run", describe_run(options, thread));
	if (uname(&machine) == 0 && machine.nodename[0])
		doc_set_text(common, "machine", machine.nodename);
	return common;
}

static enum evidence_access access_in_plan(const char *path, const void *plan)
{
	switch (plan_access(plan, path)) {
	case PLAN_WRITE:
		return EVIDENCE_WRITABLE;
	case PLAN_READ:
		return EVIDENCE_READ_ONLY;
	case PLAN_PROTECTED:
		return EVIDENCE_PROTECTED;
	case PLAN_CLOSED:
		break;
	}
	return EVIDENCE_CLOSED;
}

struct evidence_view docket_view(const struct plan *plan, const struct config *config,
				 const json_t *workspace)
{
	return (struct evidence_view){
		.access = access_in_plan,
		.arg = plan,
		.search_path = getenv("PATH"),
		.wrappers = &config->wrappers,
		.workspace = workspace,
	};
}

json_t *docket_record(const struct ask_options *options, json_t *common,
		      const struct ask_request *request, const struct action *action)
{
	const struct command *command = request->command;
	/* A deep copy, because jansson marks a value while it writes it out. */
	json_t *record = json_deep_copy(common);
	struct evidence_view view = docket_view(options->plan, options->policy->config,
						json_object_get(record, "workspace"));
	json_t *evidence = evidence_gather(action, command ? command->executable : NULL, &view);

	if (action->kind == ACTION_COMMAND && !request->confined)
		evidence_note_leaving(evidence, action, &view);
	name_repository(record, options->plan->cwd, &view);
	if (request->evidence)
		json_object_update(evidence, request->evidence);
	if (!json_object_get(evidence, "irregular"))
		doc_set_text(evidence, "irregular", request->doubt);
	json_object_set(record, "action", request->action);
	json_object_set_new(record, "evidence", evidence);
	doc_set_text(record, "justification", request->justification);
	doc_set_text(record, "category", record_category_name(request->category));
	if (request->context)
		json_object_set(record, "context", request->context);
	if (request->confined)
		json_object_set_new(record, "confined", json_true());
	if (command && command->id[0])
		doc_set_text(record, "command_id", command->id);
	return record;
}
