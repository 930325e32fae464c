/* Which models review: the configured ones, or else the agent's own vendor. Reads the environment.
 */
#pragma once

#include "policy/base/buf.h"
#include "policy/base/hash.h"
#include "policy/config/config.h"

enum { MODEL_CHOICE_MAX = 8 };

/* Strings are borrowed from the configuration, the environment or constants. */
struct model_choice {
	const char *model; /* NULL only for a command that is no vendor's client */
	struct config_provider provider;
	const char *key; /* NULL when the provider takes none, or its variable is not set */
};

/*
 * Fills choices with the model and then its fallbacks. Returns how many, which is 0 when there is
 * no model, or -1. agent is "claude", "codex", "opencode" or NULL.
 */
MUST_CHECK int model_choice_list(const struct config *config, const char *agent,
				 struct model_choice choices[MODEL_CHOICE_MAX], struct error *err);
/* Appends one line for the start of a run: the choice, or how to set one. True if there is one. */
bool model_choice_describe(const struct config *config, const char *agent, struct buf *line);
/* Adds whatever in the environment the choice depends on, keys included. */
void model_choice_hash(const struct config *config, const char *agent, struct hash *hash);
