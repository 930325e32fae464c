/* Holds merged settings to the administrator's requirements. For policy/config/ alone. */
#pragma once

#include "policy/config/layers.h"

/*
 * Writes what is pinned into layers->merged, and an allowed value for each key that the user left
 * open. A value that the user chose and that is not allowed is an error.
 */
MUST_CHECK int requirements_apply(struct layers *layers);
/* Refuses a finished boundary that is wider than is allowed. */
MUST_CHECK int requirements_check(const struct layers *layers, const struct config *config);
/* Whether the list at key has the value; true if there is no such list. */
bool requirements_allow(const struct layers *layers, const char *key, const char *value);
/* The forced rules in the form of struct config. */
MUST_CHECK json_t *requirements_rules(const struct layers *layers);
