/* A row of the verdicts or pending table, as an array of values, and how it is shown. */
#pragma once

#include "store/db/db.h"

/* What list and export show, in their order: X(the index, the column, the form). */
#define ROW_SHOWN(X)                            \
	X(ID, id, TEXT)                         \
	X(TIME, time_ms, TIME)                  \
	X(OUTCOME, outcome, TEXT)               \
	X(STATUS, status, TEXT)                 \
	X(DECIDER, decider, TEXT)               \
	X(RISK, risk, TEXT)                     \
	X(AUTHORIZATION, authorization, TEXT)   \
	X(REASON, reason, TEXT)                 \
	X(INTERRUPT, interrupt, FLAG)           \
	X(ATTEMPTS, attempts, NUMBER)           \
	X(POLICY, policy, TEXT)                 \
	X(INPUT_TOKENS, input_tokens, NUMBER)   \
	X(CACHED_TOKENS, cached_tokens, NUMBER) \
	X(OUTPUT_TOKENS, output_tokens, NUMBER) \
	X(LATENCY, latency_us, NUMBER)          \
	X(TENANT, tenant, TEXT)                 \
	X(SUBJECT, subject, TEXT)               \
	X(THREAD, thread, TEXT)                 \
	X(TURN, turn, TEXT)                     \
	X(KIND, kind, TEXT)                     \
	X(SUMMARY, summary, TEXT)               \
	X(ACTION, action, JSON)                 \
	X(PROGRAM, program, OPTIONAL)           \
	X(HOST, host, OPTIONAL)                 \
	X(MACHINE, machine, OPTIONAL)           \
	X(REPOSITORY, repository, OPTIONAL)     \
	X(AGENT, agent, OPTIONAL)               \
	X(RUN, run, OPTIONAL)                   \
	X(RULE, rule, OPTIONAL)                 \
	X(MODEL, model, OPTIONAL)               \
	X(APPROVER, approver, OPTIONAL)         \
	X(OVERRIDE_OF, override_of, OPTIONAL)   \
	X(SHADOW, shadow, FLAG)

/* The rest. The chain hashes them in this order. A new one may go anywhere, NULL in old rows. */
#define ROW_HIDDEN(X)                     \
	X(ACTION_KEY, action_key, TEXT)   \
	X(THREAD_SEQ, thread_seq, NUMBER) \
	X(THREAD_HASH, thread_hash, TEXT) \
	X(TRIES, tries, JSON)             \
	X(RUN_TEXT, run_text, NUMBER)     \
	X(RUN_HASH, run_hash, TEXT)       \
	X(CONTEXT, context, TEXT)         \
	X(RECORD, record, JSON)           \
	X(LINK, link, NUMBER)             \
	X(HASH, hash, TEXT)

#define ROW_INDEX(index, column, form) ROW_##index,
#define ROW_NAME(index, column, form) ", \"" #column "\""

/* Only the pending table has ROW_EXPIRES. */
enum row_column { ROW_SEQ, ROW_SHOWN(ROW_INDEX) ROW_HIDDEN(ROW_INDEX) ROW_EXPIRES };
enum { ROW_SHOWN_END = ROW_ACTION_KEY };

#define ROW_SHOWN_COLUMNS "seq" ROW_SHOWN(ROW_NAME)
#define ROW_COLUMNS ROW_SHOWN_COLUMNS ROW_HIDDEN(ROW_NAME)

/* These write the shown columns by hand, since an export through jansson is five times slower. */

/* Appends one JSON object, in ASCII, so that a terminal can show it. */
void row_add_json(struct buf *out, const struct db_value *row);
/* The same with "record", for a row that has that column right after the shown ones. */
void row_add_json_with_record(struct buf *out, const struct db_value *row);
/* Append one line of CSV, with no cell that a spreadsheet or a terminal would act on. */
void row_add_csv_header(struct buf *out);
void row_add_csv(struct buf *out, const struct db_value *row);
/* A new value from a column that holds JSON; NULL if it is NULL or damaged. */
MUST_CHECK json_t *row_parse(const char *text, size_t len);
