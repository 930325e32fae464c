/* Every key that approvd reads, as tables for policy/config/key.h. */
#pragma once

#include "policy/config/key.h"

extern const struct key schema_config;       /* fills a struct config */
extern const struct key schema_provider[];   /* fills a struct config_provider */
extern const struct key schema_requirements; /* fills nothing */

/* By enum path_access. */
extern const char *const schema_access_names[3];
