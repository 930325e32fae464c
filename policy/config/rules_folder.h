/*
 * Which files of a rules folder are read. Rules that were probably meant to be read and would not
 * be are an error, since a forbidden command would then be allowed. Safe from any thread.
 */
#pragma once

#include "policy/base/error.h"
#include "policy/base/strlist.h"

/*
 * Adds the path of each *.rules file, in the order of their names. Fails if the folder holds rules
 * under another name or a subfolder. A missing folder has none, unless a dangling link leads to it
 * or it seems to have been renamed.
 */
MUST_CHECK int rules_folder_list(const char *folder, struct strlist *paths, struct error *err);
