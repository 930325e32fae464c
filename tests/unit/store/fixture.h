/*
 * A new store for each test: a SQLite file, or with APPROVD_TEST_POSTGRES, a URL with a query
 * string, a schema in that database.
 */
#pragma once

#include "store/audit.h"
#include "store/internal.h"
#include "tests/unit/unit.h"

struct fixture {
	char folder[32];
	char *location;
	struct store *store;
	struct error err;
};

#define OK(f, call)                                    \
	do {                                           \
		if ((call) < 0)                        \
			fail_msg("%s", (f)->err.text); \
	} while (0)
#define STORE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

static const struct store_key ann = { "acme", "ann", "t" }, bob = { "acme", "bob", "t" },
			      stranger = { "other", "ann", "t" };

static inline char *new_schema(struct fixture *f, const char *url)
{
	char name[16] = "s", *sql;
	struct db *db = NULL;

	hash_random(name + 1, sizeof(name) - 1);
	sql = mem_printf("CREATE SCHEMA %s", name);
	OK(f, db_open(&db, url, true, &f->err));
	OK(f, db_script(db, sql, &f->err));
	db_free(db);
	free(sql);
	return mem_printf("%s&options=-csearch_path%%3D%s", url, name);
}

static inline int set_up(void **state)
{
	const char *url = getenv("APPROVD_TEST_POSTGRES");
	struct fixture *f = *state = mem_alloc(sizeof(*f));

	text_copy(f->folder, sizeof(f->folder), "/tmp/approvd-store-XXXXXX");
	assert_non_null(mkdtemp(f->folder));
	f->location = url ? new_schema(f, url) : mem_printf("%s/audit.db", f->folder);
	OK(f, store_open(&f->store, f->location, STORE_WRITE, &f->err));
	return store_begin(f->store, &f->err);
}

static inline int tear_down(void **state)
{
	static const char *const endings[] = { "", "-lock", "-wal", "-shm" };
	struct fixture *f = *state;

	store_free(f->store);
	for (size_t i = 0; i < COUNT_OF(endings); i++) {
		char *path = mem_printf("%s/audit.db%s", f->folder, endings[i]);

		unlink(path);
		free(path);
	}
	rmdir(f->folder);
	free(f->location);
	free(f);
	return 0;
}

static inline json_t *parse(const char *text)
{
	json_t *json = json_loads(text, 0, NULL);

	assert_non_null(json);
	return json;
}

#define PLAIN_RECORD "{\"action\":{\"kind\":\"command\",\"command\":\"ls\",\"cwd\":\"/w\"}}"
#define WORDY_RECORD                                                                            \
	"{\"action\":{\"kind\":\"tool\",\"name\":\"x\"},\"run\":{\"id\":\"r\",\"mode\":\"read-" \
	"only\"},"                                                                              \
	"\"context\":[{\"role\":\"user\",\"text\":\"Go.\"}]}"

/* A denial by the model, or with expires_ms a pending review. */
static inline int add_review(struct fixture *f, const struct store_key *key, const char *id,
			     int64_t time_ms, const char *record_text, int64_t expires_ms)
{
	struct verdict verdict = { .status = STATUS_PENDING };
	struct record record;
	struct store_review review = { *key, &record, &verdict, "key", .time_ms = time_ms };
	int rc;

	OK(f, record_parse(&record, record_text, strlen(record_text), &f->err));
	OK(f, store_last_entries(f->store, key, &review.thread_seq, &(int64_t){ 0 }, &f->err));
	text_copy(verdict.id, sizeof(verdict.id), id);
	if (!expires_ms)
		verdict_decide(&verdict, DECISION_DENY, DECIDER_MODEL, "No \xff.");
	review.expires_ms = expires_ms;
	rc = store_put_review(f->store, &review, &f->err);
	record_release(&record);
	return rc;
}

/* Runs an operation with pairs of names and values, up to a NULL. */
static inline json_t *ask(struct fixture *f, audit_operation *operation, const char *tenant, ...)
{
	struct audit_query query = { .tenant = tenant, .actor = "ann", .via = "test" };
	struct audit_answer answer = { 0 };
	va_list pairs;
	json_t *json;

	va_start(pairs, tenant);
	for (const char *name; (name = va_arg(pairs, const char *));)
		OK(f, audit_query_set(&query, name, va_arg(pairs, const char *), &f->err));
	va_end(pairs);
	OK(f, operation(f->store, &query, &answer, &f->err));
	json = answer.result == AUDIT_OK ? parse(answer.body.data) : NULL;
	buf_release(&answer.body);
	audit_query_release(&query);
	return json;
}
