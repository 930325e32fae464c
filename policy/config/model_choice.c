#include "policy/config/model_choice.h"

#include "policy/base/path.h"
#include "policy/base/text.h"

/* The providers that need no table in the configuration. */
static const struct vendor {
	const char *name;
	enum wire_api wire_api;
	const char *base_url;
	const char *url_variable;
	const char *key_variable;
	const char *model;
	char *client[2]; /* the vendor's own agent, which holds a login */
} vendors[] = {
	{ "anthropic",
	  WIRE_MESSAGES,
	  "https://api.anthropic.com",
	  "ANTHROPIC_BASE_URL",
	  "ANTHROPIC_API_KEY",
	  "claude-haiku-5-5",
	  { "claude" } },
	{ "openai",
	  WIRE_RESPONSES,
	  "https://api.openai.com/v1",
	  "OPENAI_BASE_URL",
	  "OPENAI_API_KEY",
	  "gpt-5.6-luna",
	  { "codex" } },
	{ "ollama", WIRE_CHAT, "http://localhost:11434/v1", NULL, NULL, NULL, { NULL } },
	{ "lmstudio", WIRE_CHAT, "http://localhost:1234/v1", NULL, NULL, NULL, { NULL } },
};

/* What libcurl and the vendors' clients read. */
static const char *const network_variables[] = {
	"http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy",
	"ALL_PROXY",  "no_proxy",    "NO_PROXY",
};
static const char *const client_variables[] = {
	"PATH",
	"CLAUDE_CONFIG_DIR",
	"CLAUDE_CODE_OAUTH_TOKEN",
	"ANTHROPIC_AUTH_TOKEN",
	"ANTHROPIC_BASE_URL",
	"CODEX_HOME",
	"CODEX_API_KEY",
	"OPENAI_BASE_URL",
};

static const char *variable(const char *name)
{
	const char *value = name ? getenv(name) : NULL;

	return value && *value ? value : NULL;
}

static struct model_choice vendor_api(const struct vendor *vendor)
{
	const char *url = variable(vendor->url_variable);

	return (struct model_choice){
		.model = vendor->model,
		.provider = { .name = vendor->name,
			      .base_url = url ? url : vendor->base_url,
			      .wire_api = vendor->wire_api,
			      .env_key = vendor->key_variable,
			      .max_connections = 64 },
		.key = variable(vendor->key_variable),
	};
}

static struct model_choice vendor_client(const struct vendor *vendor)
{
	return (struct model_choice){
		.model = vendor->model,
		.provider = { .name = vendor->client[0],
			      .wire_api = WIRE_COMMAND,
			      .command = { .items = (char **)vendor->client, .count = 1 } },
	};
}

/* An agent's thread goes to no vendor but its own unless the user says so. */
static bool choose_vendor(const char *agent, struct model_choice *choice)
{
	for (size_t i = 0; i < COUNT_OF(vendors); i++) {
		if (text_is(agent, vendors[i].client[0])) {
			*choice = vendor_api(&vendors[i]);
			if (!choice->key)
				*choice = vendor_client(&vendors[i]);
			return true;
		}
	}
	for (size_t i = 0; i < COUNT_OF(vendors); i++) {
		*choice = vendor_api(&vendors[i]);
		if (choice->key)
			return true;
	}
	return false;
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
		*choice = (struct model_choice){ client_model(provider), *provider,
						 variable(provider->env_key) };
		return 0;
	}
	for (size_t i = 0; i < COUNT_OF(vendors); i++) {
		if (text_is(name, vendors[i].name)) {
			*choice = vendor_api(&vendors[i]);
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
	if (!name && !choose_vendor(agent, choice))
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
		const char *name = doc_get_text(fallback, "model_provider");

		if (count == MODEL_CHOICE_MAX)
			return error_set(err, "auto_review.fallback has more than %d models",
					 MODEL_CHOICE_MAX - 1);
		choices[count] = choices[0];
		if (name && choose_named(config, name, &choices[count], err) < 0)
			return -1;
		choices[count++].model = doc_get_text(fallback, "model");
	}
	return count;
}

bool model_choice_describe(const struct config *config, const char *agent, struct buf *line)
{
	struct model_choice choices[MODEL_CHOICE_MAX];
	struct error err;
	int count = model_choice_list(config, agent, choices, &err);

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
		hash_add_field(hash, variable(names[i]));
}

void model_choice_hash(const struct config *config, const char *agent, struct hash *hash)
{
	struct model_choice choices[MODEL_CHOICE_MAX];
	struct error err;
	int count = model_choice_list(config, agent, choices, &err);

	hash_variables(hash, network_variables, COUNT_OF(network_variables));
	for (int i = 0; i < count; i++) {
		const struct config_provider *provider = &choices[i].provider;
		const char *header;
		json_t *name;

		hash_add_field(hash, provider->name);
		hash_add_field(hash, provider->base_url);
		hash_add_field(hash, choices[i].key);
		json_object_foreach ((json_t *)provider->env_http_headers, header, name)
			hash_add_field(hash, variable(json_string_value(name)));
		if (provider->wire_api == WIRE_COMMAND)
			hash_variables(hash, client_variables, COUNT_OF(client_variables));
	}
}
