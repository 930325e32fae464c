/* What the SQLite driver needs to know of its file, beyond what SQLite does. */
#pragma once

#include "policy/base/error.h"

/* With its symlinks followed, if it exists. A heap string. */
MUST_CHECK char *sqlite_file_real_path(const char *path);
/* Makes the folders that lead to it, for the owner alone. */
MUST_CHECK int sqlite_file_make_folder(const char *path, struct error *err);
/* Opens or makes a private file that goes with the database. Returns its descriptor. */
MUST_CHECK int sqlite_file_open_beside(const char *path, const char *database, struct error *err);
/* Makes it, and its folders, for the owner alone, unless it is there. */
MUST_CHECK int sqlite_file_create(const char *path, struct error *err);
/* A missing one is an error with the code ENOENT. */
MUST_CHECK int sqlite_file_check(const char *path, struct error *err);
/*
 * SQLite reads a database with no log by creating one. Where it cannot, as on read-only media, the
 * file has to be read without locks. This is then the time of its last change, and otherwise 0.
 */
int64_t sqlite_file_immutable_since(const char *path);
/* The URI that opens it. A heap string. */
MUST_CHECK char *sqlite_file_uri(const char *path, bool immutable);
