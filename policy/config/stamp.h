/* Tells whether files have changed, without reading them. Safe from any thread. */
#pragma once

#include "policy/base/hash.h"

/* Adds the path, and the identity, size and change time of what it leads to, if anything. */
void stamp_file(struct hash *hash, const char *path);
/* Stamps a configuration file, the rules beside it, and the administrator's files. */
void stamp_config(struct hash *hash, const char *file);
