/* Turns a review into a row, with the text that reviews share kept apart, once. */
#include "policy/shell/script.h"
#include "store/internal.h"

enum { SUMMARY_MAX_BYTES = 500, LABEL_MAX_BYTES = 256 };

/* A row, and the text that its values point into. */
struct row_builder {
	struct db_value row[ROW_EXPIRES + 1];
	struct buf buffers[ROW_EXPIRES];
};

/* PostgreSQL refuses ill-formed UTF-8, and a long value in an index. */
static void add_label(struct buf *out, const char *text, size_t max_bytes)
{
	if (text && *text)
		text_repair(out, text, text_cut(text, strlen(text), max_bytes));
}

static int add_context(struct store *store, const struct store_review *review, struct buf *out,
		       struct error *err)
{
	const json_t *context = review->record->context;
	struct shared_text_ref ref;

	for (size_t i = 0; i < json_array_size(context); i++) {
		const json_t *entry = json_array_get(context, i);

		if (shared_text_keep(store, review->key.tenant, jsonx_get_text(entry, "text"),
				     review->time_ms, &ref, err) < 0)
			return -1;
		text_copy(ref.role, sizeof(ref.role), jsonx_get_text(entry, "role"));
		shared_text_format_ref(out, &ref);
	}
	return 0;
}

/* What has no column of its own. A checked record's keys need no escaping. */
static void add_record(struct buf *out, const struct record *record)
{
	const char *key;
	json_t *value;

	buf_add_char(out, '{');
	json_object_foreach (record->json, key, value) {
		if (text_is(key, "action") || text_is(key, "run") || text_is(key, "context"))
			continue;
		buf_add_text(out, out->len > 1 ? ",\"" : "\"");
		buf_add_text(out, key);
		buf_add_text(out, "\":");
		jsonx_dump(out, value);
	}
	buf_add_char(out, '}');
}

static int add_run(struct store *store, const struct store_review *review,
		   struct row_builder *builder, struct error *err)
{
	struct buf text = BUF_INIT;
	struct shared_text_ref ref = { 0 };

	jsonx_dump_sorted(&text, review->record->run);
	int rc = shared_text_keep(store, review->key.tenant, text.data, review->time_ms, &ref, err);
	builder->row[ROW_RUN_TEXT] = db_int(ref.id);
	buf_add_text(&builder->buffers[ROW_RUN_HASH], ref.hash);
	add_label(&builder->buffers[ROW_RUN], jsonx_get_text(review->record->run, "id"),
		  LABEL_MAX_BYTES);
	buf_release(&text);
	return rc;
}

/* What stats groups by: the tool, or the first program that is neither cd nor a wrapper. */
static void add_program(struct buf *out, const struct action *action)
{
	struct script script;

	if (action->kind == ACTION_TOOL) {
		add_label(out, action->name, LABEL_MAX_BYTES);
		return;
	}
	script_init_action(&script, action, NULL);
	for (const struct part *part = script.parts; part && !out->len; part = part->next)
		if (!part->transparent && !part->dormant && !text_is(part_program(part), "cd"))
			add_label(out, part_program(part), LABEL_MAX_BYTES);
	script_release(&script);
}

static void describe_action(struct row_builder *builder, const struct action *action)
{
	struct buf *summary = &builder->buffers[ROW_SUMMARY];

	builder->row[ROW_KIND] = db_text(action_kind_names[action->kind]);
	builder->row[ROW_SUMMARY] = db_text("");
	action_describe(action, summary);
	if (summary->len > SUMMARY_MAX_BYTES) {
		buf_set_len(summary, text_cut(summary->data, summary->len, SUMMARY_MAX_BYTES));
		buf_add_text(summary, "...");
	}
	jsonx_dump(&builder->buffers[ROW_ACTION], action->json);
	add_program(&builder->buffers[ROW_PROGRAM], action);
	add_label(&builder->buffers[ROW_HOST], action->host, LABEL_MAX_BYTES);
}

static void describe_verdict(struct row_builder *builder, const struct verdict *verdict)
{
	struct db_value *row = builder->row;

	row[ROW_ID] = db_text(verdict->id);
	row[ROW_OUTCOME] = db_text(verdict_outcome_names[verdict->outcome]);
	row[ROW_STATUS] = db_text(verdict_status_names[verdict->status]);
	row[ROW_DECIDER] = db_text(verdict_decider_names[verdict->decider]);
	row[ROW_RISK] = db_text(verdict_risk_names[verdict->risk]);
	row[ROW_AUTHORIZATION] = db_text(verdict_authorization_names[verdict->authorization]);
	row[ROW_REASON] = db_text("");
	row[ROW_INTERRUPT] = db_int(verdict->interrupt);
	row[ROW_ATTEMPTS] = db_int(verdict->attempts);
	row[ROW_POLICY] = db_text(verdict->policy);
	row[ROW_INPUT_TOKENS] = db_int(verdict->usage.input_tokens);
	row[ROW_CACHED_TOKENS] = db_int(verdict->usage.cached_tokens);
	row[ROW_OUTPUT_TOKENS] = db_int(verdict->usage.output_tokens);
	add_label(&builder->buffers[ROW_REASON], verdict->reason, SIZE_MAX);
	add_label(&builder->buffers[ROW_RULE], verdict->rule, SIZE_MAX);
	add_label(&builder->buffers[ROW_MODEL], verdict->model, SIZE_MAX);
	add_label(&builder->buffers[ROW_APPROVER], verdict->approver, SIZE_MAX);
}

static int row_builder_fill(struct row_builder *builder, struct store *store,
			    const struct store_review *review, struct error *err)
{
	const struct record *record = review->record;
	struct db_value *row = builder->row;

	row[ROW_TIME] = db_int(review->time_ms);
	row[ROW_LATENCY] = db_int(review->latency_us);
	row[ROW_TENANT] = db_text(review->key.tenant);
	row[ROW_SUBJECT] = db_text(review->key.subject);
	row[ROW_THREAD] = db_text(*review->key.thread ? review->key.thread : NULL);
	row[ROW_TURN] = db_text(record->turn);
	row[ROW_MACHINE] = db_text(record->machine);
	row[ROW_AGENT] = db_text(record->agent);
	row[ROW_OVERRIDE_OF] = db_text(review->override_of);
	row[ROW_SHADOW] = db_int(record->shadow);
	row[ROW_ACTION_KEY] = db_text(review->action_key);
	row[ROW_THREAD_SEQ] = db_int(review->thread_seq);
	row[ROW_RUN_TEXT] = db_int(0);
	add_label(&builder->buffers[ROW_REPOSITORY], record->repository, SUMMARY_MAX_BYTES);
	describe_verdict(builder, review->verdict);
	describe_action(builder, &record->action);
	add_record(&builder->buffers[ROW_RECORD], record);
	if (review->tries)
		jsonx_dump(&builder->buffers[ROW_TRIES], review->tries);
	if (hash_chain_read_entry(store, &review->key, review->thread_seq,
				  &builder->buffers[ROW_THREAD_HASH], err) < 0 ||
	    (record->run && add_run(store, review, builder, err) < 0) ||
	    add_context(store, review, &builder->buffers[ROW_CONTEXT], err) < 0)
		return -1;
	/* A column takes what was written to its buffer, if anything was. */
	for (size_t i = 0; i < COUNT_OF(builder->buffers); i++)
		if (builder->buffers[i].len)
			row[i] = (struct db_value){ DB_TEXT, builder->buffers[i].data,
						    builder->buffers[i].len, 0 };
	return 0;
}

#define PLACES                                                                         \
	"$1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, " \
	"$18, $19, $20, $21, $22, $23, $24, $25, $26, $27, $28, $29, $30, $31, $32, "  \
	"$33, $34, $35, $36, $37, $38, $39, $40, $41, $42, $43, $44"
_Static_assert(ROW_EXPIRES == 44, "each column needs a place");

int store_put_review(struct store *store, const struct store_review *review, struct error *err)
{
	static const char remove_sql[] = "DELETE FROM pending WHERE id = $1 AND tenant = $2";
	static const char verdict_sql[] =
		"INSERT {OR FAIL|} INTO verdicts (" ROW_COLUMNS ") VALUES (" PLACES ")";
	static const char pending_sql[] =
		"INSERT INTO pending (" ROW_COLUMNS ", expires_ms) VALUES (" PLACES ", $45)";
	bool pending = review->verdict->status == STATUS_PENDING;
	struct row_builder builder = { 0 };
	struct db_statement insert = { verdict_sql, builder.row, ROW_EXPIRES };
	int rc = -1;

	if (pending) {
		insert = (struct db_statement){ pending_sql, builder.row, ROW_EXPIRES + 1 };
		/* Here seq only orders the rows of one millisecond, for paging. */
		builder.row[ROW_SEQ] = db_int(clock_steady_us());
		builder.row[ROW_LINK] = db_int(0);
		builder.row[ROW_EXPIRES] = db_int(review->expires_ms);
	}
	if (db_do(store->db,
		  DB_SQL(remove_sql, db_text(review->verdict->id), db_text(review->key.tenant)),
		  err) == 0 &&
	    row_builder_fill(&builder, store, review, err) == 0 &&
	    (pending || hash_chain_extend(store, builder.row, err) == 0))
		rc = db_do(store->db, &insert, err);
	for (size_t i = 0; i < COUNT_OF(builder.buffers); i++)
		free(builder.buffers[i].data);
	return rc;
}
