/*
 * The lock under which one writer at a time changes a SQLite file. SQLite's own is not enough:
 * before 3.51.3 a write and a checkpoint from two connections can corrupt the file, and a busy
 * writer can keep the others out for ever.
 */
#pragma once

#include "policy/base/error.h"

/* Opens the lock file beside the database. Returns its descriptor. */
MUST_CHECK int write_lock_open(const char *path, struct error *err);
/* Fails after DB_WAIT_MS. */
MUST_CHECK int write_lock_acquire(int fd, struct error *err);
void write_lock_release(int fd);
