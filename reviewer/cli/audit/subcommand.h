/* The subcommands of `approvd audit`, and what they share with `approvd approve`. */
#pragma once

#include "policy/base/screen.h"
#include "policy/config/config.h"
#include "store/audit.h"

enum { AUDIT_TIME_SIZE = 40 };

/* Where the answers come from: a store, or an endpoint that runs the same operations. */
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

/* One command line, parsed. */
struct audit_command {
	struct audit_source source;
	const char *operand; /* for a subcommand that takes one */
	bool json;
	bool follow;
	struct config_source *flags;

	/* For replay. */
	struct strlist rules_files;
	bool rules_only;
	const char *jobs;

	/* For web. */
	const char *listen;
	bool no_open;
};

/* Each returns the exit status, or -1. */
typedef int audit_run(struct audit_command *command, struct error *err);
MUST_CHECK audit_run audit_run_list, audit_run_export, audit_run_show, audit_run_stats,
	audit_run_verify, audit_run_prune, audit_run_copy, audit_run_migrate, audit_run_replay,
	audit_run_suggest, audit_run_web;

/* "allowed", "denied", "incomplete" or "pending". */
const char *audit_verdict_word(const json_t *row);
/* A time in the local zone: as short as ls has it, or whole, with the zone. */
void audit_local_time(int64_t wall_ms, bool whole, char text[AUDIT_TIME_SIZE]);
/* The RFC 3339 time at key, or 0. */
int64_t audit_time_at(const json_t *object, const char *key);
/* Adds the row's id as a cell: of one that approvd made, the start is enough. */
void audit_add_id(struct table *table, const json_t *row);
/* The string at key, or "". */
const char *audit_text_at(const json_t *object, const char *key);
/* Says on stderr that there was nothing to show. */
void audit_say_empty(const struct audit_command *command);
/* Fails if anything that was printed could not be written. */
MUST_CHECK int audit_flush(struct error *err);

/* past_review.c. The record is masked, and has neither context nor run. */
struct past_review {
	const json_t *row;
	struct record record;
};

/* The review is borrowed for the call, which may use the source. */
typedef int past_review_visitor(void *arg, const struct past_review *past, struct error *err);

/* Newest first, up to the query's limit if it has one. The query can then be read again. */
MUST_CHECK int past_review_read(struct audit_source *source, past_review_visitor *visit, void *arg,
				struct error *err);
/* Sets the total to the rows that this many readings will give, if there is a bar to draw. */
MUST_CHECK int past_review_count(struct audit_source *source, size_t readings,
				 struct progress *progress, struct error *err);
/* Whether the verdict's decider is among these names, between spaces. */
bool past_review_decided_by(const struct past_review *past, const char *deciders);
