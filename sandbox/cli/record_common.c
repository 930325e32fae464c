#include "sandbox/cli/record_common.h"

#include <sys/utsname.h>

static json_t *describe_run(const struct config *config, const struct plan *plan, const char *id)
{
	static const char *const networks[] = {
		[PLAN_NETWORK_PROXY] = "proxy",
		[PLAN_NETWORK_HOST] = "host",
	};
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

json_t *record_common_new(const struct config *config, const struct plan *plan, enum asking asking,
			  const char *thread)
{
	json_t *common = json_object();
	struct utsname machine;

	jsonx_set_text(common, "thread", thread);
	jsonx_set_text(common, "ask", record_asking_names[asking]);
	json_object_set_new(common, "workspace", jsonx_texts(plan->workspace.items));
	json_object_set_new(common, "run", describe_run(config, plan, thread));
	if (uname(&machine) == 0 && machine.nodename[0])
		jsonx_set_text(common, "machine", machine.nodename);
	return common;
}
