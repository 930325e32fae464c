/* Which models review: the configured ones, or else the agent's own vendor. Reads the environment. */
#pragma once

#include "policy/base/buf.h"
#include "policy/base/hash.h"
#include "policy/config/config.h"

/*
 * Appends one line for the start of a run: the choice, or how to set a model. Returns whether
 * there is one. agent is "claude", "codex", "opencode" or NULL.
 */
bool model_choice_describe(const struct config *config, const char *agent, struct buf *line);
/* Adds whatever in the environment the choice depends on, keys included. */
void model_choice_hash(const struct config *config, const char *agent, struct hash *hash);
