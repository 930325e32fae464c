/* Where `approvd audit` gets its answers: a store, or an endpoint that runs the same operations. */
#pragma once

#include "policy/config/config.h"
#include "store/audit.h"

struct audit_source {
	struct config *config;
	bool remote;
	struct audit_query query;   /* a subcommand may change it between calls */
	struct audit_answer answer; /* the latest */
	struct store *store;        /* opened at first need */
	bool absent;                /* the default store did not exist when last looked for */
};

/* --db wins over an endpoint that only the configuration names. */
MUST_CHECK int audit_source_init(struct audit_source *source, const struct config_source *flags,
				 struct error *err);
void audit_source_release(struct audit_source *source);

/* Sets the limit, unless the user has. */
void audit_source_limit(struct audit_source *source, int64_t limit);
/* Fills source->answer. The operation is one that the API has a route for. A refusal is an error
 * too. */
MUST_CHECK int audit_source_fetch(struct audit_source *source, audit_operation *operation,
				  struct error *err);
/* The same, and returns the answer as a new value. */
MUST_CHECK json_t *audit_source_get(struct audit_source *source, audit_operation *operation,
				    struct error *err);
/*
 * Moves the query to the next page, after one of this many rows. Returns 1, or 0 when there is none
 * or the query's limit, which must be set, is used up.
 */
MUST_CHECK int audit_source_next_page(struct audit_source *source, size_t rows, struct error *err);
/* Opens source->store anew. Only the default store may be missing, and is then an empty one. */
MUST_CHECK int audit_source_open(struct audit_source *source, enum store_mode mode,
				 struct error *err);
