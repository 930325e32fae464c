/* Which models review: those configured, or else the agent's own vendor. Reads the environment. */
#pragma once

#include "policy/config/config.h"

enum { MODEL_CHOICE_MAX = 8 };

/*
 * config->agent_api says where the agent's own requests go. It reaches the local reviewer as JSON
 * in this variable. Every member is optional:
 *
 *   vendor           "anthropic" or "openai", whose model is then the default
 *   env              the vendors' variables, as the agent's settings set them
 *   provider, model  Codex's provider, as a [model_providers] table with a "name", and its model
 *   needs_client     true if only the agent's own client can sign in there
 *   claude_settings, codex_args, client_env   what leads that client there
 *   problem          why no review may follow the agent
 */
#define AGENT_API_VARIABLE "APPROVD_AGENT_API"

/* A variable as env, which may be NULL, or else the environment sets it. NULL if empty. */
const char *model_choice_variable(const json_t *env, const char *name);

/* What libcurl reads. */
extern const char *const model_choice_proxy_variables[7];

/* Strings are borrowed from the configuration, the environment or constants. */
struct model_choice {
	const char *model; /* NULL only for a command that is no vendor's client */
	struct config_provider provider;
	const char *key; /* NULL when the provider takes none, or its variable is not set */
	const char *bearer_token; /* sent beside the key; or NULL */
	const char *header_lines; /* "Name: value" on each line; or NULL */
	const json_t *agent_api;  /* for a vendor's client; or NULL */
	const char *problem;      /* why nothing may be sent; or NULL */
};

/*
 * Fills choices with the model and then its fallbacks. Returns how many, which is 0 when there is
 * no model, or -1. Without an agent_api, agent may name a vendor's client to follow; or is NULL.
 */
MUST_CHECK int model_choice_list(const struct config *config, const char *agent,
				 struct model_choice choices[MODEL_CHOICE_MAX], struct error *err);
/* Appends one line for the start of a run: the choice, or how to set one. True if there is one. */
bool model_choice_describe(const struct config *config, const char *agent, struct buf *line);
/* Adds whatever in the environment the choice depends on, keys included. */
void model_choice_hash(const struct config *config, const char *agent, struct hash *hash);
