/* Reads the layers of a configuration, checks each, and merges them. For policy/config/ alone. */
#pragma once

#include "policy/config/config.h"

struct layers {
	json_t *merged;   /* the user's file, -c and flags */
	json_t *required; /* the administrator's; NULL if there are none, or they do not apply */
	json_t *origins;  /* "dotted.key" -> the place that set it last */
	json_t *tree;     /* the user's file as it was parsed */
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
/* object[table][key], or NULL. */
json_t *layers_get(const json_t *object, const char *table, const char *key);
