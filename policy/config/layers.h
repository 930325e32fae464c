/* The steps that turn the layers of a configuration into one. For policy/config/ alone. */
#pragma once

#include "policy/config/config.h"
#include "policy/config/schema.h"

struct layers {
	json_t *merged;   /* the user's file, -c and flags */
	json_t *required; /* the administrator's; NULL if there are none, or they do not apply */
	json_t *origins;  /* "dotted.key" -> the place that set it last */
	json_t *required_origins; /* the same, of the administrator's file alone */
	json_t *tree;             /* the user's file as it was parsed */
	char *file;
	char *file_folder;
	char *flag_folder;
	struct error *err;
};

/* Release it after a failure too. */
MUST_CHECK int layers_read(struct layers *layers, const struct config_source *source,
			   struct error *err);
/* Adds the flags that widen or narrow the sandbox to [sandbox]. */
MUST_CHECK int layers_add_boundary(struct layers *layers, const struct config_source *source);
void layers_release(struct layers *layers);

/* Where a key was set, for an error: "file:line", or the flag. */
const char *layers_origin(const struct layers *layers, const char *key);

/* profile.c: turns the sandbox mode or the profile into a config's mode, filesystem and network. */

/* By enum sandbox_mode. */
extern const char *const profile_builtin_names[3];

/* fallback is the mode when no layer chose. */
MUST_CHECK int profile_resolve(struct config *config, const struct layers *layers,
			       enum sandbox_mode fallback);
/* The narrowest mode that allows all that the boundary lets a command write. */
enum sandbox_mode profile_reach(const struct config *config);

/* requirements.c: holds the merged settings to the administrator's requirements. */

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
