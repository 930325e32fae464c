/* The tables' version. A change to them is a new file in schema/ and a row in schema.c. */
#pragma once

#include "store/db/db.h"

/* Brings the tables up to date, in one transaction, so that replicas may start together. */
MUST_CHECK int schema_migrate(struct db *db, struct error *err);
/* For a reader. A database with no tables yet is an error with code ENOENT. */
MUST_CHECK int schema_check(struct db *db, struct error *err);
