#include "policy/config/layers.h"

#define MODES "allowed_sandbox_modes"
#define PROFILES "allowed_permission_profiles"

/* A key that the user left open takes the first of its choices that is allowed. */
static const struct limit {
	const char *key, *list;
	const char *choices[4];
} limits[] = {
	{ "approval_policy", "allowed_approval_policies", { "on-request", "never" } },
	{ "approvals_reviewer", "allowed_approvals_reviewers", { "user", "auto_review" } },
	{ "web_search", "allowed_web_search_modes", { "cached", "disabled" } },
};

static const char *const pinned_with_endpoint[] = { "endpoint", "endpoint_ca_file",
						    "allow_plain_http" };

static bool lists(const struct layers *layers, const char *key, const char *value)
{
	const json_t *list = json_object_get(layers->required, key);

	return jsonx_has_text(list, value) || jsonx_get_flag(list, value);
}

bool requirements_allow(const struct layers *layers, const char *key, const char *value)
{
	return !json_object_get(layers->required, key) || lists(layers, key, value);
}

static int refuse(const struct layers *layers, const char *key, const char *value, const char *list)
{
	struct buf allowed = BUF_INIT;

	jsonx_dump(&allowed, json_object_get(layers->required, list));
	error_fill(layers->err, 0, "%s: %s \"%s\" is not allowed: %s has %s = %s",
		   layers_origin(layers, key), key, value, CONFIG_REQUIREMENTS_FILE, list,
		   allowed.data);
	buf_release(&allowed);
	return -1;
}

static int apply_limit(struct layers *layers, const struct limit *limit)
{
	const json_t *given = json_object_get(layers->merged, limit->key);
	const char *value = json_is_object(given) ? "granular" : json_string_value(given);

	if (!json_object_get(layers->required, limit->list))
		return 0;
	for (size_t i = 0; !value && limit->choices[i]; i++)
		if (text_is(limit->choices[i], "disabled") ||
		    lists(layers, limit->list, limit->choices[i])) {
			jsonx_set_text(layers->merged, limit->key, limit->choices[i]);
			return 0;
		}
	if (text_is(value, "disabled") || (value && lists(layers, limit->list, value)))
		return 0;
	return refuse(layers, limit->key, value ? value : limit->choices[0], limit->list);
}

static void pin(struct layers *layers)
{
	json_t *merged = layers->merged, *required = layers->required, *profile;
	const char *name;

	jsonx_set_text(jsonx_table(merged, "auto_review"), "policy",
		       jsonx_get_text(required, "guardian_policy_config"));
	jsonx_set_text(jsonx_table(merged, "auto_review"), "extra_policy",
		       jsonx_get_text(required, "guardian_extra_policy"));
	json_object_foreach (json_object_get(required, "permissions"), name, profile)
		if (!text_is(name, "filesystem"))
			json_object_set(jsonx_table(merged, "permissions"), name, profile);
	if (json_object_get(required, "credentials"))
		json_object_update(jsonx_table(merged, "credentials"),
				   json_object_get(required, "credentials"));
	/* With a certificate authority of their own, a user could stand in for the endpoint. */
	for (size_t i = 0;
	     jsonx_get_text(required, "endpoint") && i < COUNT_OF(pinned_with_endpoint); i++) {
		json_object_del(merged, pinned_with_endpoint[i]);
		json_object_set(merged, pinned_with_endpoint[i],
				json_object_get(required, pinned_with_endpoint[i]));
	}
}

/* With a list of profiles, a mode stands for its built-in profile. */
static int choose_listed_profile(struct layers *layers)
{
	const char *name = jsonx_get_text(layers->merged, "default_permissions");
	const char *mode = jsonx_get_text(layers->merged, "sandbox_mode");
	const char *managed = jsonx_get_text(layers->required, "default_permissions");

	if (name)
		return lists(layers, PROFILES, name)
			       ? 0
			       : refuse(layers, "default_permissions", name, PROFILES);
	if (mode) {
		name = profile_builtin_names[text_index(mode, config_mode_names,
							COUNT_OF(config_mode_names))];
		if (!lists(layers, PROFILES, name) &&
		    !(managed && text_starts(layers_origin(layers, "sandbox_mode"), layers->file)))
			return refuse(layers, "sandbox_mode", mode, PROFILES);
	}
	if (!name || !lists(layers, PROFILES, name))
		name = managed                                 ? managed
		       : lists(layers, PROFILES, ":workspace") ? ":workspace"
							       : ":read-only";
	if (!lists(layers, PROFILES, name))
		return refuse(layers, "default_permissions", name, PROFILES);
	jsonx_set_text(layers->merged, "default_permissions", name);
	json_object_del(layers->merged, "sandbox_mode");
	return 0;
}

int requirements_apply(struct layers *layers)
{
	if (!layers->required)
		return 0;
	pin(layers);
	for (size_t i = 0; i < COUNT_OF(limits); i++)
		if (apply_limit(layers, &limits[i]) < 0)
			return -1;
	if (json_object_get(layers->required, PROFILES))
		return choose_listed_profile(layers);
	if (json_object_get(layers->merged, "sandbox_mode") ||
	    json_object_get(layers->merged, "default_permissions"))
		return 0;
	jsonx_set_text(layers->merged, "default_permissions",
		       jsonx_get_text(layers->required, "default_permissions"));
	if (!json_object_get(layers->merged, "default_permissions") &&
	    !requirements_allow(layers, MODES, "workspace-write"))
		jsonx_set_text(layers->merged, "sandbox_mode", "read-only");
	return 0;
}

static int check_unconfined(const struct layers *layers, const struct config *config)
{
	const char *key = config->profile ? "default_permissions" : "sandbox_mode";
	bool external = config->backend == BACKEND_EXTERNAL;
	bool named = lists(layers, MODES, "danger-full-access") ||
		     lists(layers, PROFILES, ":danger-full-access") ||
		     (external && lists(layers, MODES, "external-sandbox"));
	bool narrowed = json_object_get(layers->required, MODES) ||
			json_object_get(layers->required, PROFILES) ||
			jsonx_get_in(layers->required, "permissions", "filesystem") ||
			json_object_get(layers->required, "experimental_network");

	if (named || (!external && config->mode != SANDBOX_FULL_ACCESS) ||
	    (!narrowed && config->approval != APPROVAL_NEVER))
		return 0;
	return error_set(layers->err,
			 "%s: running with no sandbox is not allowed unless %s lists it in " MODES,
			 layers_origin(layers, external ? "sandbox.backend" : key),
			 CONFIG_REQUIREMENTS_FILE);
}

int requirements_check(const struct layers *layers, const struct config *config)
{
	const json_t *writes = jsonx_get_in(layers->merged, "sandbox", "read_write");
	const json_t *reads = jsonx_get_in(layers->merged, "sandbox", "read");
	const char *mode = config_mode_names[profile_reach(config)];

	if (!layers->required)
		return 0;
	if (!requirements_allow(layers, MODES, mode))
		return config->profile
			       ? refuse(layers, "default_permissions", config->profile, MODES)
			       : refuse(layers, "sandbox_mode", mode, MODES);
	if (json_object_get(layers->required, PROFILES) &&
	    (json_array_size(writes) || json_array_size(reads)))
		return error_set(layers->err,
				 "--read and --read-write are not allowed: %s has " PROFILES,
				 CONFIG_REQUIREMENTS_FILE);
	return check_unconfined(layers, config);
}

json_t *requirements_rules(const struct layers *layers)
{
	json_t *rules = json_array(), *rule, *word;
	size_t i, j;

	json_array_foreach (jsonx_get_in(layers->required, "rules", "prefix_rules"), i, rule) {
		json_t *copy = json_copy(rule), *pattern = json_array();

		json_array_foreach (json_object_get(rule, "pattern"), j, word) {
			json_t *token = json_object_get(word, "token");

			json_array_append_new(pattern,
					      token ? json_pack("[O]", token)
						    : json_incref(json_object_get(word, "any_of")));
		}
		json_object_set_new(copy, "pattern", pattern);
		json_array_append_new(rules, copy);
	}
	return rules;
}
