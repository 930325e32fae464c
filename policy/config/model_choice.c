#include "policy/config/model_choice.h"

/* The providers that need no table in the configuration. */
static const struct vendor {
	const char *name;
	enum wire_api wire_api;
	const char *base_url;
	const char *url_variable;
	const char *key_variable;
	const char *token_variable;
	const char *headers_variable;
	const char *model;
	char *client[2]; /* the vendor's own agent, which holds a login */
} vendors[] = {
	{ .name = "anthropic",
	  .wire_api = WIRE_MESSAGES,
	  .base_url = "https://api.anthropic.com",
	  .url_variable = "ANTHROPIC_BASE_URL",
	  .key_variable = "ANTHROPIC_API_KEY",
	  .token_variable = "ANTHROPIC_AUTH_TOKEN",
	  .headers_variable = "ANTHROPIC_CUSTOM_HEADERS",
	  .model = "claude-haiku-5-5",
	  .client = { "claude" } },
	{ .name = "openai",
	  .wire_api = WIRE_RESPONSES,
	  .base_url = "https://api.openai.com/v1",
	  .url_variable = "OPENAI_BASE_URL",
	  .key_variable = "OPENAI_API_KEY",
	  .headers_variable = "OPENAI_CUSTOM_HEADERS",
	  .model = "gpt-5.6-luna",
	  .client = { "codex" } },
	{ .name = "ollama", .wire_api = WIRE_CHAT, .base_url = "http://localhost:11434/v1" },
	{ .name = "lmstudio", .wire_api = WIRE_CHAT, .base_url = "http://localhost:1234/v1" },
};

const char *const model_choice_proxy_variables[] = {
	"http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy",
	"ALL_PROXY",  "no_proxy",    "NO_PROXY",
};

/* What the vendors' clients read. */
static const char *const client_variables[] = {
	"CLAUDE_CONFIG_DIR",  "CLAUDE_CODE_OAUTH_TOKEN",  "ANTHROPIC_AUTH_TOKEN",
	"ANTHROPIC_BASE_URL", "ANTHROPIC_CUSTOM_HEADERS", "CODEX_HOME",
	"CODEX_API_KEY",      "OPENAI_BASE_URL",          "PATH",
};

/* The agent's settings outrank the environment, as they do in the agent. */
const char *model_choice_variable(const json_t *env, const char *name)
{
	const char *value = jsonx_get_text(env, name);

	if (!value && name)
		value = getenv(name);
	return value && *value ? value : NULL;
}

static struct model_choice vendor_api(const struct vendor *vendor, const json_t *agent_api)
{
	const json_t *env = json_object_get(agent_api, "env");
	const char *url = model_choice_variable(env, vendor->url_variable);

	return (struct model_choice){
		.model = vendor->model,
		.provider = { .name = vendor->name,
			      .base_url = url ? url : vendor->base_url,
			      .wire_api = vendor->wire_api,
			      .env_key = vendor->key_variable,
			      .max_connections = 64 },
		.key = model_choice_variable(env, vendor->key_variable),
		.bearer_token = model_choice_variable(env, vendor->token_variable),
		.header_lines = model_choice_variable(env, vendor->headers_variable),
	};
}

static struct model_choice codex_provider(const struct vendor *vendor, const json_t *table)
{
	const char *env_key = jsonx_get_text(table, "env_key");

	return (struct model_choice){
		.model = vendor->model,
		.provider = { .name = jsonx_get_text(table, "name"),
			      .base_url = jsonx_get_text(table, "base_url"),
			      .wire_api = text_is(jsonx_get_text(table, "wire_api"), "chat")
						  ? WIRE_CHAT
						  : WIRE_RESPONSES,
			      .http_headers = json_object_get(table, "http_headers"),
			      .env_http_headers = json_object_get(table, "env_http_headers"),
			      .query_params = json_object_get(table, "query_params"),
			      .max_connections = 64 },
		.key = env_key ? model_choice_variable(NULL, env_key)
			       : jsonx_get_text(table, "experimental_bearer_token"),
	};
}

static struct model_choice follow_agent(const struct vendor *vendor, const json_t *agent_api)
{
	const json_t *table = json_object_get(agent_api, "provider");
	struct model_choice choice =
		table ? codex_provider(vendor, table) : vendor_api(vendor, agent_api);

	if (jsonx_get_flag(agent_api, "needs_client") || (!table && !choice.key))
		choice = (struct model_choice){
			.model = vendor->model,
			.provider = { .name = vendor->client[0],
				      .wire_api = WIRE_COMMAND,
				      .command = { .items = (char **)vendor->client, .count = 1 } },
			.agent_api = agent_api,
		};
	if (jsonx_get_text(agent_api, "model"))
		choice.model = jsonx_get_text(agent_api, "model");
	return choice;
}

/* An agent's thread goes nowhere but where the agent sends it, unless the user says so. */
static bool choose_vendor(const char *agent, const json_t *agent_api, struct model_choice *choice)
{
	bool found = false;

	for (size_t i = 0; !found && i < COUNT_OF(vendors); i++)
		if ((found = agent_api
				     ? text_is(jsonx_get_text(agent_api, "vendor"), vendors[i].name)
				     : text_is(agent, vendors[i].client[0])))
			*choice = follow_agent(&vendors[i], agent_api);
	for (size_t i = 0; !found && i < COUNT_OF(vendors); i++) {
		*choice = vendor_api(&vendors[i], agent_api);
		found = choice->key;
	}
	choice->problem = jsonx_get_text(agent_api, "problem");
	return found;
}

/* The default model of a command that is a vendor's client; NULL for any other provider. */
static const char *client_model(const struct config_provider *provider)
{
	for (size_t i = 0; provider->command.count && i < COUNT_OF(vendors); i++)
		if (text_is(path_name(provider->command.items[0]), vendors[i].client[0]))
			return vendors[i].model;
	return NULL;
}

static int choose_named(const struct config *config, const char *name, struct model_choice *choice,
			struct error *err)
{
	const struct config_provider *provider = config_provider(config, name);

	if (provider) {
		*choice = (struct model_choice){ .model = client_model(provider),
						 .provider = *provider,
						 .key = model_choice_variable(NULL,
									      provider->env_key),
						 .agent_api = config->agent_api };
		return 0;
	}
	for (size_t i = 0; i < COUNT_OF(vendors); i++) {
		if (text_is(name, vendors[i].name)) {
			*choice = vendor_api(&vendors[i], config->agent_api);
			return 0;
		}
	}
	return error_set(err, "model_provider \"%s\" has no [model_providers.%s] table", name,
			 name);
}

static int choose_first(const struct config *config, const char *agent, struct model_choice *choice,
			struct error *err)
{
	const char *name = config->review.model_provider;

	/* Codex's own provider, with its own model; "openai" there may mean a login, not a key. */
	if (!name && config->model_provider && !text_is(config->model_provider, "openai"))
		name = config->model_provider;
	if (!name && !choose_vendor(agent, config->agent_api, choice))
		return 0;
	if (name && choose_named(config, name, choice, err) < 0)
		return -1;
	if (config->review.model)
		choice->model = config->review.model;
	else if (!choice->model && text_is(name, config->model_provider))
		choice->model = config->model;
	if (!choice->model && choice->provider.wire_api != WIRE_COMMAND)
		return error_set(err, "provider \"%s\" needs a model: set auto_review.model", name);
	return 1;
}

int model_choice_list(const struct config *config, const char *agent,
		      struct model_choice choices[MODEL_CHOICE_MAX], struct error *err)
{
	int count = choose_first(config, agent, &choices[0], err);

	for (size_t i = 0; count > 0 && i < json_array_size(config->review.fallback); i++) {
		const json_t *fallback = json_array_get(config->review.fallback, i);
		const char *name = jsonx_get_text(fallback, "model_provider");

		if (count == MODEL_CHOICE_MAX)
			return error_set(err, "auto_review.fallback has more than %d models",
					 MODEL_CHOICE_MAX - 1);
		choices[count] = choices[0];
		if (name && choose_named(config, name, &choices[count], err) < 0)
			return -1;
		choices[count++].model = jsonx_get_text(fallback, "model");
	}
	return count;
}

bool model_choice_describe(const struct config *config, const char *agent, struct buf *line)
{
	struct model_choice choices[MODEL_CHOICE_MAX];
	struct error err;
	int count = model_choice_list(config, agent, choices, &err);

	if (count > 0 && choices[0].problem)
		count = error_set(&err, "%s", choices[0].problem);
	if (count <= 0) {
		buf_printf(line,
			   "no review model, so what the rules leave open cannot be reviewed; %s",
			   count < 0 ? err.text
				     : "set ANTHROPIC_API_KEY or OPENAI_API_KEY, or [auto_review] "
				       "model and model_provider in the config");
		return false;
	}
	if (choices[0].model)
		buf_printf(line, "reviews by %s (%s)", choices[0].model, choices[0].provider.name);
	else
		buf_printf(line, "reviews by the %s command", choices[0].provider.command.items[0]);
	if (choices[0].provider.env_key && !choices[0].key)
		buf_printf(line, ", but %s is not set", choices[0].provider.env_key);
	return true;
}

static void hash_variables(struct hash *hash, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		hash_add_field(hash, model_choice_variable(NULL, names[i]));
}

void model_choice_hash(const struct config *config, const char *agent, struct hash *hash)
{
	struct model_choice choices[MODEL_CHOICE_MAX];
	int count = model_choice_list(config, agent, choices, ERROR_IGNORED);

	hash_variables(hash, model_choice_proxy_variables, COUNT_OF(model_choice_proxy_variables));
	for (int i = 0; i < count; i++) {
		const struct config_provider *provider = &choices[i].provider;
		const char *header;
		json_t *name;

		hash_add_field(hash, provider->name);
		hash_add_field(hash, provider->base_url);
		hash_add_field(hash, choices[i].key);
		hash_add_field(hash, choices[i].bearer_token);
		hash_add_field(hash, choices[i].header_lines);
		json_object_foreach ((json_t *)provider->env_http_headers, header, name)
			hash_add_field(hash, model_choice_variable(NULL, json_string_value(name)));
		if (provider->wire_api == WIRE_COMMAND)
			hash_variables(hash, client_variables, COUNT_OF(client_variables));
	}
}
