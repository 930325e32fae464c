#include "sandbox/inspector/inspector_protocol.h"

#include "policy/config/paths.h"
#include "sandbox/plan/entries.h"

void inspection_release(struct inspection *inspection)
{
	free(inspection->irregularity);
	free(inspection->dependency);
	free(inspection->why_inside);
	free(inspection->phrase);
	free(inspection->repository);
	json_decref(inspection->details);
	json_decref(inspection->secrets);
	strlist_release(&inspection->irreversible);
	strlist_release(&inspection->rule_heads);
	*inspection = (struct inspection){ 0 };
}

/* Takes value; NULL removes the key. */
static void set_fact(json_t *evidence, const char *key, json_t *value)
{
	json_object_del(evidence, key);
	if (value)
		json_object_set_new(evidence, key, value);
}

json_t *inspection_to_evidence(const struct inspection *inspection, json_t *extra)
{
	const char *why = inspection->regular ? inspection->dependency : inspection->irregularity;
	json_t *evidence = json_object();

	json_object_update(evidence, inspection->details);
	json_object_update(evidence, extra);
	set_fact(evidence, "irregular",
		 inspection->regular && inspection->independent
			 ? NULL
			 : jsonx_text(why ? why : "it could not be inspected"));
	set_fact(evidence, "trusted_executable",
		 inspection->trusted_executable ? json_true() : NULL);
	set_fact(evidence, "protected", inspection->unprotected ? NULL : json_true());
	return evidence;
}

int inspection_compare(const struct inspection *before, const struct inspection *now,
		       struct error *err)
{
	const json_t *olds = json_object_get(before->details, "scripts");
	const json_t *news = json_object_get(now->details, "scripts");
	const json_t *sent = json_object_get(before->details, "sends");
	const json_t *to_send = json_object_get(now->details, "sends");

	for (size_t i = 0; i < json_array_size(olds) || i < json_array_size(news); i++) {
		const json_t *old = json_array_get(olds, i), *new = json_array_get(news, i);
		const char *path = jsonx_get_text(new ? new : old, "path");

		if (!json_equal(old, new))
			return error_set(err, "%s changed after it was reviewed",
					 path ? path : "a script");
	}
	for (size_t i = 0; i < json_array_size(sent) || i < json_array_size(to_send); i++) {
		const json_t *old = json_array_get(sent, i), *new = json_array_get(to_send, i);
		const char *path = jsonx_get_text(new ? new : old, "path");

		/* A folder's counts may move. */
		if (!json_equal(old, new) &&
		    !(json_object_get(old, "folders") && json_object_get(new, "folders")))
			return error_set(err, "%s changed after it was reviewed",
					 path ? path : "a file");
	}
	if (before->regular && !now->regular)
		return error_set(err, "the workspace changed after the review: %s",
				 now->irregularity ? now->irregularity : "it cannot be inspected");
	return 0;
}

void inspection_add(struct message *message, const struct inspection *inspection)
{
	message_add_int(message, inspection->regular);
	message_add_text(message, inspection->irregularity);
	message_add_int(message, inspection->unprotected);
	message_add_int(message, inspection->trusted_executable);
	message_add_int(message, inspection->independent);
	message_add_text(message, inspection->dependency);
	message_add_int(message, inspection->needs_writable_path);
	message_add_int(message, inspection->only_reads);
	message_add_int(message, inspection->may_lift);
	message_add_text(message, inspection->why_inside);
	message_add_text(message, inspection->phrase);
	message_add_text(message, inspection->repository);
	message_add_json(message, inspection->details);
	message_add_json(message, inspection->secrets);
	message_add_texts(message, inspection->irreversible.items);
	message_add_texts(message, inspection->rule_heads.items);
}

void inspection_take(struct message *message, struct inspection *inspection)
{
	inspection->regular = message_take_flag(message);
	inspection->irregularity = message_take_copy(message);
	inspection->unprotected = message_take_flag(message);
	inspection->trusted_executable = message_take_flag(message);
	inspection->independent = message_take_flag(message);
	inspection->dependency = message_take_copy(message);
	inspection->needs_writable_path = message_take_flag(message);
	inspection->only_reads = message_take_flag(message);
	inspection->may_lift = message_take_flag(message);
	inspection->why_inside = message_take_copy(message);
	inspection->phrase = message_take_copy(message);
	inspection->repository = message_take_copy(message);
	inspection->details = message_take_json(message);
	inspection->secrets = message_take_json(message);
	message_take_texts(message, &inspection->irreversible);
	message_take_texts(message, &inspection->rule_heads);
}

/* Paths need not be UTF-8, so these cannot go as JSON text. They hold no number. */
static void add_paths(struct message *message, json_t *value)
{
	const char *key;
	json_t *item;
	size_t i;

	message_add_int(message, value ? json_typeof(value) : JSON_NULL);
	message_add_text(message, json_string_value(value));
	message_add_int(message, (int64_t)(json_array_size(value) + json_object_size(value)));
	json_array_foreach (value, i, item)
		add_paths(message, item);
	json_object_foreach (value, key, item) {
		message_add_text(message, key);
		add_paths(message, item);
	}
}

static json_t *take_paths(struct message *message)
{
	const int64_t type = message_take_int(message, JSON_OBJECT, JSON_NULL);
	const char *text = message_take_text(message);
	json_t *value = type == JSON_OBJECT  ? json_object()
			: type == JSON_ARRAY ? json_array()
			: text               ? json_string_nocheck(text)
					     : json_boolean(type == JSON_TRUE);

	for (int64_t left = message_take_int(message, 0, INT32_MAX);
	     left > 0 && !message->malformed; left--) {
		const char *key = type == JSON_OBJECT ? message_take_text(message) : NULL;

		if (key)
			json_object_set_new_nocheck(value, key, take_paths(message));
		else
			json_array_append_new(value, take_paths(message));
	}
	return value;
}

void inspector_setup_add(struct message *message, const struct plan *plan,
			 const struct config *config)
{
	const char *folder;
	json_t *distrusted;

	message_add_int(message, plan->confined);
	message_add_int(message, plan->trap_writes);
	message_add_int(message, plan->inherit_pids);
	message_add_int(message, getpid());
	message_add_text(message, plan->cwd);
	message_add_texts(message, plan->workspace.items);
	message_add_texts(message, plan->worktrees.items);
	message_add_texts(message, plan->logins.items);
	message_add_int(message, (int64_t)plan->login_count);
	for (size_t i = 0; i < plan->entry_count; i++) {
		message_add_text(message, plan->entries[i].path);
		message_add_int(message, plan->entries[i].access);
		message_add_int(message, plan->entries[i].origin);
	}
	message_add_text(message, NULL);
	for (size_t i = 0; i < plan->glob_count; i++) {
		message_add_text(message, plan->globs[i].path);
		message_add_text(message, plan->globs[i].glob);
	}
	message_add_text(message, NULL);

	message_add_int(message, config->mode);
	message_add_int(message, config->backend);
	message_add_int(message, config->approval);
	message_add_int(message, config->web_search);
	message_add_int(message, config->network.mode);
	for (size_t i = 0; i < CATEGORY_COUNT; i++)
		message_add_int(message, config->asks[i]);
	message_add_text(message, config->endpoint ? "an endpoint" : NULL);
	message_add_text(message, config->profile);
	message_add_text(message, config->rules_folder);
	message_add_texts(message, config->wrappers.items);
	message_add_texts(message, config->network.allowed.items);
	message_add_texts(message, config->network.denied.items);
	message_add_json(message, config->forced_rules);
	message_add_json(message, config->tool_rules);
	add_paths(message, config->filesystem);
	json_object_foreach (config->projects, folder, distrusted) {
		message_add_text(message, folder);
		message_add_int(message, json_is_true(distrusted));
	}
	message_add_text(message, NULL);
}

void inspector_setup_take(struct message *message, struct plan *plan, struct config *config)
{
	size_t capacity = 0;

	plan->confined = message_take_flag(message);
	plan->trap_writes = message_take_flag(message);
	plan->inherit_pids = message_take_flag(message);
	plan->supervisor = (pid_t)message_take_int(message, 1, INT32_MAX);
	plan->cwd = message_take_copy(message);
	message_take_texts(message, &plan->workspace);
	message_take_texts(message, &plan->worktrees);
	message_take_texts(message, &plan->logins);
	plan->login_count = (size_t)message_take_int(message, 0, INT32_MAX);
	for (const char *path; (path = message_take_text(message));) {
		int64_t access = message_take_int(message, PLAN_CLOSED, PLAN_WRITE);

		entries_put(plan, path, 0, (enum plan_access)access,
			    (enum plan_origin)message_take_int(message, 0, ORIGIN_SYSTEM));
	}
	for (char *path; (path = message_take_copy(message));) {
		plan->globs =
			mem_grow(plan->globs, plan->glob_count, &capacity, sizeof(*plan->globs));
		plan->globs[plan->glob_count++] =
			(struct path_rule){ .path = path, .glob = message_take_copy(message) };
	}

	config->mode = (enum sandbox_mode)message_take_int(message, 0, INT32_MAX);
	config->backend = (enum backend_choice)message_take_int(message, 0, INT32_MAX);
	config->approval = (enum approval_policy)message_take_int(message, 0, INT32_MAX);
	config->web_search = (enum web_search)message_take_int(message, 0, INT32_MAX);
	config->network.mode = (enum network_mode)message_take_int(message, 0, INT32_MAX);
	for (size_t i = 0; i < CATEGORY_COUNT; i++)
		config->asks[i] = message_take_flag(message);
	config->endpoint = message_take_copy(message);
	config->profile = message_take_copy(message);
	config->rules_folder = message_take_copy(message);
	message_take_texts(message, &config->wrappers);
	message_take_texts(message, &config->network.allowed);
	message_take_texts(message, &config->network.denied);
	config->forced_rules = message_take_json(message);
	config->tool_rules = message_take_json(message);
	config->filesystem = take_paths(message);
	config->projects = json_object();
	for (const char *folder; (folder = message_take_text(message));)
		json_object_set_new_nocheck(config->projects, folder,
					    json_boolean(message_take_flag(message)));
}
