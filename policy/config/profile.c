#include "policy/config/layers.h"

#include "policy/domain.h"

enum { PROFILE_MAX_PARENTS = 32 };

const char *const profile_builtin_names[] = { ":read-only", ":workspace", ":danger-full-access" };

static void set_access(json_t *profile, const char *anchor, const char *access)
{
	json_object_set_new(json_object_get(profile, "filesystem"), anchor,
			    json_pack("{ss}", ".", access));
}

/* settings is [sandbox_workspace_write], or NULL. */
static json_t *builtin(enum sandbox_mode mode, const json_t *settings)
{
	bool online = mode == SANDBOX_FULL_ACCESS || (mode == SANDBOX_WORKSPACE_WRITE &&
						      jsonx_get_flag(settings, "network_access"));
	json_t *profile = json_pack("{s{}s{}s{sb}}", "filesystem", "workspace_roots", "network",
				    "enabled", online);
	const json_t *roots = json_object_get(settings, "writable_roots");

	set_access(profile, ":root", mode == SANDBOX_FULL_ACCESS ? "write" : "read");
	if (mode != SANDBOX_WORKSPACE_WRITE)
		return profile;
	set_access(profile, ":workspace_roots", "write");
	if (!jsonx_get_flag(settings, "exclude_tmpdir_env_var"))
		set_access(profile, ":tmpdir", "write");
	if (!jsonx_get_flag(settings, "exclude_slash_tmp"))
		set_access(profile, ":slash_tmp", "write");
	for (size_t i = 0; i < json_array_size(roots); i++)
		json_object_set_new_nocheck(json_object_get(profile, "workspace_roots"),
					    json_string_value(json_array_get(roots, i)),
					    json_true());
	return profile;
}

/* The profile with what it extends. named_by is the key that holds name. */
static json_t *flatten(const struct layers *layers, const char *name, const char *named_by,
		       int depth)
{
	int mode = text_index(name, profile_builtin_names, COUNT_OF(profile_builtin_names));
	json_t *own = jsonx_get_in(layers->merged, "permissions", name), *profile;
	const char *parent = jsonx_get_text(own, "extends"), *fault = NULL;

	if (mode == SANDBOX_FULL_ACCESS && depth)
		fault = "cannot be extended";
	else if (mode >= 0)
		return builtin((enum sandbox_mode)mode, NULL);
	else if (!own)
		fault = "is neither under [permissions] nor :read-only, :workspace or "
			":danger-full-access";
	else if (depth > PROFILE_MAX_PARENTS)
		fault = "extends itself, or has more than 32 parents";
	if (fault) {
		error_fill(layers->err, 0, "%s: the profile \"%s\" %s",
			   layers_origin(layers, named_by), name, fault);
		return NULL;
	}
	char *key = mem_printf("permissions.%s.extends", name);
	profile = parent ? flatten(layers, parent, key, depth + 1) : json_object();
	own = json_deep_copy(own);
	json_object_update_recursive(profile, own);
	json_decref(own);
	free(key);
	return profile;
}

static void add_domain(struct strlist *list, const char *pattern)
{
	char normal[DOMAIN_SIZE];

	if (domain_normalize_pattern(pattern, normal, ERROR_IGNORED) == 0)
		strlist_add(list, normal);
}

static void add_domains(struct strlist *list, const json_t *patterns)
{
	for (size_t i = 0; i < json_array_size(patterns); i++)
		add_domain(list, json_string_value(json_array_get(patterns, i)));
}

/* A table's denied hosts always count; its allowed ones only if it may open the network. */
static void add_network(struct config_network *network, const json_t *table, bool may_open)
{
	const json_t *local = json_object_get(table, "allow_local_binding");
	const char *name;
	json_t *value;

	json_object_foreach (json_object_get(table, "domains"), name, value)
		if (text_is(json_string_value(value), "deny"))
			add_domain(&network->denied, name);
		else if (may_open)
			add_domain(&network->allowed, name);
	add_domains(&network->denied, json_object_get(table, "denied_domains"));
	if (local)
		network->allow_local_binding = json_is_true(local);
	if (!may_open)
		return;
	add_domains(&network->allowed, json_object_get(table, "allowed_domains"));
	json_object_foreach (json_object_get(table, "unix_sockets"), name, value)
		if (text_is(json_string_value(value), "allow"))
			strlist_take(&network->unix_sockets, path_expand("/", name));
}

static void resolve_network(struct config *config, const struct layers *layers, const json_t *own)
{
	const json_t *proxy = jsonx_get_in(layers->merged, "features", "network_proxy");
	const json_t *managed = json_object_get(layers->required, "experimental_network");
	const json_t *sandbox = json_object_get(layers->merged, "sandbox");
	bool managed_only = jsonx_get_flag(managed, "managed_allowed_domains_only");
	bool online = jsonx_get_flag(own, "enabled");
	bool filtered = jsonx_get_flag(proxy, "enabled") || managed;
	struct config_network *network = &config->network;

	add_network(network, proxy, online && !managed_only);
	add_network(network, own, online && !managed_only);
	add_network(network, managed, online);
	if (!managed_only)
		add_domains(&network->allowed, json_object_get(sandbox, "allow_hosts"));
	add_domains(&network->read_only, json_object_get(sandbox, "read_only_hosts"));
	/* Only the proxy can limit a host to reads. */
	if (online && !filtered && network->read_only.count) {
		add_domain(&network->allowed, "*");
		network->allow_local_binding = filtered = true;
	}
	if (jsonx_get_flag(sandbox, "block_net"))
		network->mode = NETWORK_BLOCKED;
	else if (config->mode == SANDBOX_FULL_ACCESS || (online && !filtered))
		network->mode = NETWORK_OPEN;
	else
		network->mode = NETWORK_REVIEWED;
}

static bool writes(const json_t *entries)
{
	const char *name;
	json_t *value;

	json_object_foreach ((json_t *)entries, name, value)
		if (text_is(json_string_value(value), "write") || writes(value))
			return true;
	return false;
}

enum sandbox_mode profile_reach(const struct config *config)
{
	const json_t *entries = json_object_get(config->filesystem, "entries");

	if (text_is(json_string_value(jsonx_get_in(entries, ":root", ".")), "write"))
		return SANDBOX_FULL_ACCESS;
	return json_array_size(json_object_get(config->filesystem, "read_write"))
		       ? SANDBOX_WORKSPACE_WRITE
		       : config->mode;
}

static json_t *describe_filesystem(const struct layers *layers, const json_t *profile)
{
	return json_pack(
		"{sO*sO*sO*sO*sO*}", "entries", json_object_get(profile, "filesystem"), "roots",
		json_object_get(profile, "workspace_roots"), "read",
		jsonx_get_in(layers->merged, "sandbox", "read"), "read_write",
		jsonx_get_in(layers->merged, "sandbox", "read_write"), "forced",
		json_object_get(jsonx_get_in(layers->required, "permissions", "filesystem"),
				"deny_read"));
}

int profile_resolve(struct config *config, const struct layers *layers, enum sandbox_mode fallback)
{
	const char *name = jsonx_get_text(layers->merged, "default_permissions");
	int mode = name ? text_index(name, profile_builtin_names, COUNT_OF(profile_builtin_names))
			: text_index(jsonx_get_text(layers->merged, "sandbox_mode"),
				     config_mode_names, COUNT_OF(config_mode_names));

	if (!name && mode < 0 && json_object_get(layers->origins, "permissions") &&
	    json_object_size(json_object_get(layers->merged, "permissions")))
		return error_set(layers->err,
				 "%s: [permissions] defines profiles, but none is chosen; "
				 "set default_permissions = \"NAME\", or pass -P NAME",
				 layers_origin(layers, "permissions"));
	config->mode = mode < 0 ? fallback : (enum sandbox_mode)mode;
	json_t *profile = name ? flatten(layers, name, "default_permissions", 0)
			       : builtin(config->mode, json_object_get(layers->merged,
								       "sandbox_workspace_write"));
	if (!profile)
		return -1;
	if (name && mode < 0)
		config->mode = writes(json_object_get(profile, "filesystem"))
				       ? SANDBOX_WORKSPACE_WRITE
				       : SANDBOX_READ_ONLY;
	config->profile = name;
	config->filesystem = describe_filesystem(layers, profile);
	resolve_network(config, layers, json_object_get(profile, "network"));
	json_decref(profile);
	return 0;
}
