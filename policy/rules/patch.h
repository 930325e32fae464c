/* The files that a patch names, in the format of Codex's apply_patch or as a unified diff. */
#pragma once

#include "policy/base/strlist.h"

/* Adds each path as it is written; that of a unified diff without its a/ or b/. */
void patch_add_paths(const char *patch, struct strlist *paths);
