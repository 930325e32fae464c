#include "policy/config/config.h"

#include "policy/config/layers.h"
#include "policy/config/tool_rules.h"

static const struct config defaults = {
	.review = { .timeout_ms = 60000,
		    .max_input_tokens = 8000,
		    .context_window = 128000,
		    .max_output_tokens = 2048,
		    .person_timeout_ms = 600000,
		    .override_ttl_ms = 600000 },
	.undo = { .enabled = true, .max_bytes = INT64_C(4) << 30, .keep_days = 14 },
	.server = { .max_connections = 16384,
		    .max_queue = 20000,
		    .max_queue_per_token = 2000,
		    .rules_refresh_ms = 10000 },
};

static void set_hash(struct config *config, const struct layers *layers)
{
	struct buf text = BUF_INIT;

	jsonx_dump_sorted(&text, layers->merged);
	jsonx_dump_sorted(&text, config->required);
	buf_add_text(&text, layers->file);
	hash_bytes(text.data, text.len, config->hash);
	buf_release(&text);
}

static void fill_approval(struct config *config, const struct layers *layers)
{
	const json_t *granular = jsonx_get_in(config->json, "approval_policy", "granular");
	int search = text_index(jsonx_get_text(config->json, "web_search"), config_web_search_names,
				COUNT_OF(config_web_search_names));

	config->approval = granular ? APPROVAL_GRANULAR : APPROVAL_ON_REQUEST;
	if (text_is(jsonx_get_text(config->json, "approval_policy"), "never"))
		config->approval = APPROVAL_NEVER;
	for (enum category category = 0; category < CATEGORY_COUNT; category++)
		config->asks[category] = config->approval == APPROVAL_ON_REQUEST ||
					 jsonx_get_flag(granular, record_category_names[category]);
	if (text_is(jsonx_get_text(config->json, "approvals_reviewer"), "auto_review"))
		config->reviewer = REVIEWER_AUTO;

	if (search < 0)
		search = json_is_true(jsonx_get_in(config->json, "features", "web_search_request"))
				 ? WEB_SEARCH_LIVE
				 : WEB_SEARCH_CACHED;
	if (search == WEB_SEARCH_CACHED && config->mode == SANDBOX_FULL_ACCESS &&
	    requirements_allow(layers, "allowed_web_search_modes", "live"))
		search = WEB_SEARCH_LIVE;
	config->web_search = (enum web_search)search;
}

static void fill_providers(struct config *config)
{
	json_t *tables = json_object_get(config->json, "model_providers"), *table;
	const char *name;

	config->providers =
		mem_resize(NULL, json_object_size(tables) + 1, sizeof(*config->providers));
	json_object_foreach (tables, name, table) {
		struct config_provider *provider = &config->providers[config->provider_count++];

		*provider = (struct config_provider){
			.name = name,
			.wire_api =
				json_object_get(table, "command") ? WIRE_COMMAND : WIRE_RESPONSES,
			.max_connections = 64,
		};
		schema_fill(schema_provider, table, provider);
	}
}

static int check_provider(const struct config *config, const struct layers *layers,
			  const char *name)
{
	const struct config_provider *provider = config_provider(config, name);

	if (!provider || !provider->base_url || key_is_url(provider->base_url))
		return 0;
	char *key = mem_printf("model_providers.%s.base_url", name);
	error_fill(layers->err, 0, "%s: %s " KEY_URL_WANTED, layers_origin(layers, key), key);
	free(key);
	return -1;
}

/* Only the providers in use: a Codex file may keep others that were never filled in. */
static int check_providers(const struct config *config, const struct layers *layers)
{
	const json_t *fallback = config->review.fallback;

	for (size_t i = 0; i < json_array_size(fallback); i++)
		if (check_provider(config, layers,
				   jsonx_get_text(json_array_get(fallback, i), "model_provider")) <
		    0)
			return -1;
	return check_provider(config, layers, config->review.model_provider);
}

static void fill_projects(struct config *config, const char *folder)
{
	const char *name;
	json_t *project;

	config->projects = json_object();
	json_object_foreach (json_object_get(config->json, "projects"), name, project) {
		const char *level = jsonx_get_text(project, "trust_level");
		bool distrusted = text_is(level, "untrusted");
		char *path = path_expand(folder, name);
		char *real = distrusted ? realpath(path, NULL) : NULL;

		if (level && !jsonx_get_flag(config->projects, path))
			json_object_set_new_nocheck(config->projects, path,
						    json_boolean(distrusted));
		if (real)
			json_object_set_new_nocheck(config->projects, real, json_true());
		free(path);
		free(real);
	}
}

/* Without repeats, since a port can be listened on once. */
static int *ports_of(const json_t *list, size_t *count)
{
	int *ports = mem_resize(NULL, json_array_size(list) + 1, sizeof(*ports));
	uint8_t seen[(UINT16_MAX + 1) / 8] = { 0 };

	for (size_t i = 0; i < json_array_size(list); i++) {
		int port = (int)json_integer_value(json_array_get(list, i));

		if (!(seen[port / 8] & 1 << port % 8))
			ports[(*count)++] = port;
		seen[port / 8] |= (uint8_t)(1 << port % 8);
	}
	return ports;
}

static void fill_found(struct config *config, const struct layers *layers)
{
	struct strlist rules = STRLIST_INIT;
	struct error reported_by_policy_load;

	if (layers->tree)
		strlist_add(&config->found, config->file);
	if (layers->required)
		strlist_add(&config->found, CONFIG_REQUIREMENTS_FILE);
	if (rules_folder_list(config->rules_folder, &rules, &reported_by_policy_load) == 0 &&
	    rules.count)
		strlist_add(&config->found, config->rules_folder);
	strlist_release(&rules);
}

int config_check_files(const struct strlist *found, struct error *err)
{
	for (size_t i = 0; i < found->count; i++)
		if (access(found->items[i], F_OK) < 0)
			return error_set(err, "%s is gone; put it back, even empty, or start again",
					 found->items[i]);
	return 0;
}

static int fill(struct config *config, const struct layers *layers, bool trial)
{
	struct config_network *network = &config->network;
	json_t *tenants = jsonx_get_in(config->json, "server", "tenants");

	config->file = mem_strdup(layers->file);
	config->rules_folder = path_resolve(layers->file_folder, "rules");
	config->forced_rules = requirements_rules(layers);
	config->tool_rules = json_array();
	tool_rules_add(config->tool_rules, layers->required, layers->required_origins);
	tool_rules_add(config->tool_rules, config->json, layers->origins);
	config->server.tenants = tenants ? json_incref(tenants) : json_object();
	schema_fill(schema_config.members, config->json, config);
	fill_found(config, layers);
	fill_providers(config);
	fill_projects(config, layers->file_folder);
	network->allow_ports = ports_of(jsonx_get_in(config->json, "sandbox", "allow_ports"),
					&network->allow_port_count);
	network->publish =
		ports_of(jsonx_get_in(config->json, "sandbox", "publish"), &network->publish_count);
	if (check_providers(config, layers) < 0 ||
	    profile_resolve(config, layers, trial ? SANDBOX_READ_ONLY : SANDBOX_WORKSPACE_WRITE) <
		    0)
		return -1;
	if (trial)
		jsonx_set_text(config->json, "approval_policy", "never");
	fill_approval(config, layers);
	return requirements_check(layers, config);
}

int config_load(struct config **result, const struct config_source *source, struct error *err)
{
	struct config *config = mem_alloc(sizeof(*config));
	struct layers layers;
	int rc = -1;

	*config = defaults;
	if (layers_read(&layers, source, err) < 0 || requirements_apply(&layers) < 0)
		goto out;
	config->json = json_incref(layers.merged);
	config->required = layers.required ? json_incref(layers.required) : json_object();
	/* Before the boundary's flags, so that runs which differ only in those share a reviewer. */
	set_hash(config, &layers);
	if (layers_add_boundary(&layers, source) < 0 || fill(config, &layers, source->trial) < 0)
		goto out;
	/* A flag's origin is its name, and a file's is an absolute path. */
	config->retention_applies = source->file || *layers_origin(&layers, "server.db") != '-' ||
				    *layers_origin(&layers, "audit.retention_days") == '-';
	*result = config;
	config = NULL;
	rc = 0;
out:
	config_free(config);
	layers_release(&layers);
	return rc;
}

void config_free(struct config *config)
{
	if (!config)
		return;
	struct strlist *lists[] = { &config->wrappers,
				    &config->found,
				    &config->mask_patterns,
				    &config->pass_env,
				    &config->network.allowed,
				    &config->network.denied,
				    &config->network.read_only,
				    &config->network.unix_sockets,
				    &config->review.trusted_remotes,
				    &config->review.trusted_hosts };
	json_t *documents[] = { config->json,       config->required,  config->forced_rules,
				config->filesystem, config->projects,  config->server.tenants,
				config->agent_api,  config->tool_rules };

	for (size_t i = 0; i < COUNT_OF(lists); i++)
		strlist_release(lists[i]);
	for (size_t i = 0; i < COUNT_OF(documents); i++)
		json_decref(documents[i]);
	for (size_t i = 0; i < config->provider_count; i++)
		strlist_release(&config->providers[i].command);
	free(config->providers);
	free(config->network.allow_ports);
	free(config->network.publish);
	free(config->file);
	free(config->rules_folder);
	free(config);
}

const struct config_provider *config_provider(const struct config *config, const char *name)
{
	for (size_t i = 0; i < config->provider_count; i++)
		if (text_is(config->providers[i].name, name))
			return &config->providers[i];
	return NULL;
}

bool config_is_unchecked(const struct config *config)
{
	return config->mode == SANDBOX_FULL_ACCESS && config->approval == APPROVAL_NEVER;
}

bool config_distrusts(const struct config *config, const char *folder)
{
	const json_t *found = NULL;

	if (!folder || !json_object_size(config->projects))
		return false;
	for (size_t len = strlen(folder); len && !found; len--)
		if (len == 1 || !folder[len] || folder[len] == '/')
			found = json_object_getn(config->projects, folder, len);
	return json_is_true(found);
}
