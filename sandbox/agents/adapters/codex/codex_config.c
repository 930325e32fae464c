#include "sandbox/agents/adapters/codex/codex.h"

char *codex_config_format_override(const char *key, json_t *value)
{
	struct buf text = BUF_INIT;

	buf_printf(&text, "%s=", key);
	settings_dump_toml(&text, value);
	return buf_take(&text);
}

json_t *codex_config_read(const struct preset *preset, const char *profile)
{
	char *path = mem_printf("%s/%s%sconfig.toml", preset->folder, profile, *profile ? "." : "");
	json_t *settings = settings_read(path, ERROR_IGNORED);

	free(path);
	return settings;
}

static void merge_options(json_t *settings, const struct preset *preset, char *const *argv)
{
	json_t *options = json_object();
	const char *value, *profile = NULL;
	bool local = false;

	for (size_t i = 0; !adapter_options_end(argv, i); i++) {
		if ((value = adapter_option_value(argv, &i, "--config", 'c')))
			settings_merge(options, settings_parse_override(value));
		else if ((value = adapter_option_value(argv, &i, "--profile", 'p')))
			profile = value;
		else if ((value = adapter_option_value(argv, &i, "--model", 'm')))
			jsonx_set_text(options, "model", value);
		else if ((value = adapter_option_value(argv, &i, "--local-provider", 0)))
			jsonx_set_text(options, "oss_provider", value);
		else
			local |= text_is(argv[i], "--oss");
	}
	if (profile)
		settings_merge(settings, codex_config_read(preset, profile));
	settings_merge(settings, options);
	value = jsonx_get_text(settings, "oss_provider");
	if (local)
		jsonx_set_text(settings, "model_provider", value ? value : "ollama");
	preset_merge_settings(preset, "managed", settings);
}

static void add_client_arg(json_t *api, const char *key, json_t *value)
{
	char *override = value ? codex_config_format_override(key, value) : NULL;

	if (override)
		json_array_append_new(json_object_get(api, "codex_args"),
				      json_sprintf("--config=%s", override));
	free(override);
}

/* The client is run without the user's settings. Headers go by variable, to stay out of argv. */
static void pass_provider(json_t *api, const char *name, const json_t *table)
{
	json_t *tables = json_pack("{so}", name, json_deep_copy(table)), *value;
	json_t *copy = json_object_get(tables, name), *env = json_array();
	const char *header;

	json_object_foreach (json_object_get(table, "http_headers"), header, value) {
		char *holder = mem_printf("APPROVD_HEADER_%zu", json_array_size(env));

		jsonx_set_text(jsonx_table(copy, "env_http_headers"), header, holder);
		json_array_append_new(
			env, json_sprintf("%s=%s", holder,
					  json_is_string(value) ? json_string_value(value) : ""));
		free(holder);
	}
	json_object_del(copy, "http_headers");
	json_object_del(copy, "experimental_bearer_token");
	add_client_arg(api, "model_providers", tables);
	json_object_set_new(api, "client_env", env);
	json_decref(tables);
}

void codex_config_find_api(json_t *api, json_t *settings, const struct preset *preset,
			   char *const *argv)
{
	merge_options(settings, preset, argv);
	const char *name = jsonx_get_text(settings, "model_provider");
	json_object_set_new(api, "codex_args", json_array());
	add_client_arg(api, "openai_base_url", json_object_get(settings, "openai_base_url"));
	add_client_arg(api, "chatgpt_base_url", json_object_get(settings, "chatgpt_base_url"));
	json_object_set(jsonx_table(api, "env"), "OPENAI_BASE_URL",
			json_object_get(settings, "openai_base_url"));
	if (!name || text_is(name, "openai"))
		return;
	json_t *table = jsonx_table(jsonx_table(settings, "model_providers"), name);
	add_client_arg(api, "model_provider", json_object_get(settings, "model_provider"));
	if (json_object_size(table))
		pass_provider(api, name, table);
	if (text_is(name, "ollama") || text_is(name, "lmstudio")) {
		const char *url = model_choice_variable(NULL, "CODEX_OSS_BASE_URL"),
			   *port = model_choice_variable(NULL, "CODEX_OSS_PORT");

		json_object_set_new(table, "base_url",
				    url ? jsonx_text(url)
					: json_sprintf("http://localhost:%s/v1",
						       port                      ? port
						       : text_is(name, "ollama") ? "11434"
										 : "1234"));
	}
	const char *env_key = jsonx_get_text(table, "env_key");
	jsonx_set_text(table, "name", name);
	json_object_set(api, "provider", table);
	json_object_set(api, "model", json_object_get(settings, "model"));
	json_object_set_new(
		api, "needs_client",
		json_boolean(
			!jsonx_get_text(table, "base_url") || json_object_get(table, "auth") ||
			json_object_get(table, "aws") ||
			(env_key ? !model_choice_variable(NULL, env_key)
				 : jsonx_get_flag(table, "requires_openai_auth") &&
					   !jsonx_get_text(table, "experimental_bearer_token"))));
}
