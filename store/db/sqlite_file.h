/* A SQLite store on disk: its file, the files beside it, and the write lock. */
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

/*
 * The lock under which one writer at a time changes the file. SQLite's own is not enough: before
 * 3.51.3 a write and a checkpoint from two connections can corrupt the file, and a busy writer can
 * keep the others out for ever. open returns a descriptor; given -1, the other two do nothing.
 */
MUST_CHECK int write_lock_open(const char *path, struct error *err);
/* Fails after DB_WAIT_MS. */
MUST_CHECK int write_lock_acquire(int fd, struct error *err);
void write_lock_release(int fd);
