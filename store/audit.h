/*
 * Questions to the record. A query is built from name/value pairs, which are the command's flags
 * and the API's query string alike, and each answer is the body that the API sends.
 */
#pragma once

#include "store/store.h"

enum {
	AUDIT_DEFAULT_LIMIT = 50,
	AUDIT_MAX_LIMIT = 1000,       /* rows or groups in one answer */
	AUDIT_PAGE_BYTES = 4 << 20,   /* a page ends with the row that passes this */
	AUDIT_VALUE_MAX_BYTES = 1024, /* of one parameter */
	AUDIT_CURSOR_SIZE = 48,
};

/* The parameters. In a query string each has its name in lower case, such as group_by. */
enum audit_parameter {
	AUDIT_THREAD,
	AUDIT_RUN, /* an id, or the start of one that approvd made */
	AUDIT_SUBJECT,
	AUDIT_STATUS, /* only "pending" selects the reviews that are under way */
	AUDIT_DENIED, /* "true", "1" or "" */
	AUDIT_KIND,
	AUDIT_DECIDER,
	AUDIT_RISK,
	AUDIT_REPOSITORY,
	AUDIT_AGENT,
	AUDIT_PROGRAM,
	AUDIT_HOST,
	AUDIT_RULE,
	AUDIT_GREP,
	AUDIT_SINCE, /* as store/time_parse.h reads it */
	AUDIT_UNTIL,
	AUDIT_LIMIT,    /* past AUDIT_MAX_LIMIT, the rest is on the next page */
	AUDIT_CURSOR,   /* the "next" of the page before */
	AUDIT_AFTER,    /* list: what was recorded after this "last", oldest first */
	AUDIT_RECORDS,  /* list: each row has "record" too, less its action, run and context */
	AUDIT_GROUP_BY, /* stats */
	AUDIT_ZONE,     /* stats: where a day starts, such as +02:00; by default UTC */
	AUDIT_FORMAT,   /* export: csv or jsonl */
	AUDIT_HEAD,     /* verify: a head hash from before */
	AUDIT_ID,       /* story: an id, or the start of one */
	AUDIT_DRY_RUN,  /* prune: only count, which takes a STORE_READ store and no transaction */
	AUDIT_PARAMETER_COUNT,
};

#define AUDIT_VIA_RETENTION "retention"

/* Zeroed, it selects everything. */
struct audit_query {
	/* These three are borrowed, and are no parameters, so that no caller picks them. */
	const char *tenant; /* NULL is all */
	const char *actor;  /* who prunes */
	const char *via;    /* and how: "token ID", "command line" or AUDIT_VIA_RETENTION */

	char *values[AUDIT_PARAMETER_COUNT];    /* checked copies, NULL where none was given */
	int64_t numbers[AUDIT_PARAMETER_COUNT]; /* what a time, count, zone or choice came to */
};

/* An unknown name, a bad value or a second value is an error that names the parameter. */
MUST_CHECK int audit_query_set(struct audit_query *query, const char *name, const char *value,
			       struct error *err);
/* These two replace any value. A number is not checked; a flag's is 0 or 1. */
MUST_CHECK int audit_query_put(struct audit_query *query, enum audit_parameter parameter,
			       const char *value, struct error *err);
void audit_query_put_number(struct audit_query *query, enum audit_parameter parameter,
			    int64_t number);
/* Sets "until" to this many days ago, which must be more than 0. */
void audit_query_set_age(struct audit_query *query, int64_t days);
void audit_query_release(struct audit_query *query);
const char *audit_parameter_name(enum audit_parameter parameter);

enum audit_result { AUDIT_OK, AUDIT_NOT_FOUND, AUDIT_BAD_QUERY };

/* Start it zeroed, and release its body. Each call below empties it first. */
struct audit_answer {
	enum audit_result result; /* if not OK, body says why */
	struct buf body;
	const char *content_type;
	char next[AUDIT_CURSOR_SIZE]; /* the cursor of the next page, or "" */
};

typedef int audit_operation(struct store *store, const struct audit_query *query,
			    struct audit_answer *answer, struct error *err);

/* Each returns -1 only when the store fails. All but audit_prune() take a STORE_READ store. */

/* {"reviews": [row...], "next": cursor or null, "last": number}, newest first. */
MUST_CHECK audit_operation audit_list;
/* One page of CSV or JSON Lines, oldest first. Only the first page has CSV's header. */
MUST_CHECK audit_operation audit_export;
/* {"group_by", "groups": [{"key", "reviews", "denied"...}], "total", "unfired_rules"} */
MUST_CHECK audit_operation audit_stats;
/* {"ok", "problem", "chains": [{"tenant", "rows", "pruned", "since", "head"}], "prunes"} */
MUST_CHECK audit_operation audit_verify;
/*
 * In a transaction: removes one batch of what is older than "until", and logs who did. {"removed",
 * "more", "until"}, and for a dry run "would_remove" and "would_keep".
 */
MUST_CHECK audit_operation audit_prune;

/*
 * All that is kept of the review that "id" names, alone or as a unique prefix: the row of
 * store_find_review() with "entries", "policy_document" and "override". *story is a new object, or
 * NULL with the reason in answer. reviewer/engine/prompt.h adds the prompt.
 */
MUST_CHECK int audit_story(struct store *store, const struct audit_query *query,
			   struct audit_answer *answer, json_t **story, struct error *err);

/* Parses an answer's body, which may be past the limits that jsonx_parse() puts on one record. */
MUST_CHECK json_t *audit_answer_parse(const struct audit_answer *answer, struct error *err);
/* result is AUDIT_NOT_FOUND or AUDIT_BAD_QUERY. Returns 0, since the store has not failed. */
int audit_answer_refuse(struct audit_answer *answer, enum audit_result result, const char *why);
/* Makes json, which it takes, the answer's body. */
void audit_answer_set(struct audit_answer *answer, json_t *json);

/* Copies every table into an empty store, in one transaction, and counts the verdicts. */
MUST_CHECK int audit_copy(struct store *from, struct store *to, int64_t *verdicts,
			  struct error *err);
