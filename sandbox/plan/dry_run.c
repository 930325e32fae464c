#include "policy/config/paths.h"
#include "sandbox/plan/dotfiles.h"

enum { DRY_RUN_SCHEMA_VERSION = 1 };

static const char *const access_names[] = {
	[PLAN_CLOSED] = "deny",
	[PLAN_PROTECTED] = "protected",
	[PLAN_READ] = "read",
	[PLAN_WRITE] = "read_write",
};

static const char *const origin_names[] = {
	[ORIGIN_APPROVD] = "approvd", [ORIGIN_PROFILE] = "profile",
	[ORIGIN_GLOB] = "pattern",    [ORIGIN_FLAG] = "named",
	[ORIGIN_AGENT] = "agent",     [ORIGIN_CREDENTIAL] = "credential",
	[ORIGIN_CONTROL] = "control", [ORIGIN_CACHE] = "cache",
	[ORIGIN_SYSTEM] = "system",
};

static json_t *describe_entries(const struct plan *plan)
{
	json_t *list = json_array();

	for (size_t i = 0; plan->confined && i < plan->entry_count; i++) {
		const struct plan_entry *entry = &plan->entries[i];

		json_array_append_new(
			list, json_pack("{so ss ss sb}", "path", jsonx_text(entry->path), "access",
					access_names[entry->access], "origin",
					origin_names[entry->origin], "exists", entry->type != 0));
	}
	return list;
}

static json_t *describe_globs(const struct plan *plan)
{
	json_t *list = json_array();

	for (size_t i = 0; i < plan->glob_count; i++)
		json_array_append_new(list, json_pack("{so so}", "folder",
						      jsonx_text(plan->globs[i].path), "pattern",
						      jsonx_text(plan->globs[i].glob)));
	return list;
}

static json_t *describe_ports(const struct plan_ports *ports)
{
	json_t *list = json_array();

	for (size_t i = 0; i < ports->count; i++)
		json_array_append_new(list, json_integer(ports->numbers[i]));
	return list;
}

static json_t *describe_withheld(const struct plan *plan)
{
	json_t *list = json_array();

	for (char **variable = environ; *variable; variable++)
		if (command_env_withholds(plan, *variable))
			json_array_append_new(list,
					      jsonx_bytes(*variable, strcspn(*variable, "=")));
	return list;
}

static json_t *describe_dotfiles(const struct plan *plan)
{
	json_t *list = json_array();

	for (const struct plan_entry *entry = plan->entries;
	     entry < plan->entries + plan->entry_count; entry++)
		if (entry->dotfile || plan_entry_has_decoys(entry))
			json_array_append_new(
				list,
				json_pack("{so ss ss*}", "path", jsonx_text(entry->path), "shown",
					  entry->source ? "decoys" : "closed", "reason",
					  entry->source ? NULL : dotfiles_explain(entry->dotfile)));
	for (size_t i = 0; plan->dotfiles && i < plan->dotfiles->in_workspace.count; i++)
		json_array_append_new(list,
				      json_pack("{so ss}", "path",
						jsonx_text(plan->dotfiles->in_workspace.items[i]),
						"shown", "whole"));
	return list;
}

json_t *plan_describe(const struct plan *plan, char *const *argv)
{
	bool has_command = argv && argv[0];
	const char *network = plan->network == PLAN_NETWORK_HOST ? "allow_all" : "proxy";
	json_t *root = json_object();

	jsonx_set_int(root, "dry_run_schema_version", DRY_RUN_SCHEMA_VERSION);
	jsonx_set_text(root, "command", has_command ? argv[0] : NULL);
	json_object_set_new(root, "arguments", jsonx_texts(has_command ? argv + 1 : NULL));
	jsonx_set_text(root, "working_directory", plan->cwd);
	json_object_set_new(root, "workspace", jsonx_texts(plan->workspace.items));
	json_object_set_new(
		root, "agent",
		json_pack("{ss sb}", "name", plan->agent, "detected", plan->agent_detected));
	json_object_set_new(root, "file_grants", describe_entries(plan));
	json_object_set_new(root, "worktrees", jsonx_texts(plan->worktrees.items));
	json_object_set_new(root, "deny_patterns", describe_globs(plan));
	jsonx_set_text(root, "network", plan->blocks_hosts ? "block_all" : network);
	json_object_set_new(root, "unix_socket_grants", jsonx_texts(plan->unix_sockets.items));
	json_object_set_new(root, "local_host_tcp_grants", describe_ports(&plan->allow_ports));
	json_object_set_new(root, "published_ports", describe_ports(&plan->publish_ports));
	json_object_set_new(root, "withheld_variables", describe_withheld(plan));
	json_object_set_new(root, "dotfiles", describe_dotfiles(plan));
	return root;
}
