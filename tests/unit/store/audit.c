#include "store/row.h"
#include "tests/unit/store/fixture.h"

/* Times run from 1000 up in steps of ten rows, and the tenants alternate. */
static void fill(struct fixture *f, int count)
{
	for (int i = 0; i < count; i++) {
		char id[16];

		snprintf(id, sizeof(id), "%d", i);
		OK(f, add_review(f, i % 2 ? &stranger : &ann, id, 1000 + i / 10, PLAIN_RECORD, 0));
	}
	OK(f, store_commit(f->store, &f->err));
}

static bool is_intact(struct fixture *f, const char *tenant)
{
	json_t *result = ask(f, audit_verify, tenant, NULL);
	bool intact = doc_get_flag(result, "ok");

	json_decref(result);
	return intact;
}

static void pages_neither_skip_nor_repeat_rows_of_one_millisecond(void **state)
{
	struct fixture *f = *state;
	int expected = 58;
	json_t *page;

	fill(f, 60);
	for (page = ask(f, audit_list, "acme", "limit", "4", NULL);;) {
		const json_t *rows = json_object_get(page, "reviews");
		json_t *before = page;

		for (size_t i = 0; i < json_array_size(rows); i++, expected -= 2)
			assert_int_equal(
				strtol(doc_get_text(json_array_get(rows, i), "id"), NULL, 10),
				expected);
		if (!doc_get_text(page, "next"))
			break;
		page = ask(f, audit_list, "acme", "limit", "4", "cursor",
			   doc_get_text(page, "next"), NULL);
		json_decref(before);
	}
	assert_int_equal(expected, -2);
	json_decref(page);
}

/* More combinations than are kept prepared; SQLite refuses one whose index cannot serve it. */
static void any_filters_combine(void **state)
{
	static const struct {
		const char *name, *value;
		bool matches;
	} filters[] = {
		{ "thread", "t", true },
		{ "host", "h", false },
		{ "status", "incomplete", false },
		{ "subject", "ann", true },
		{ "denied", "", true },
		{ "kind", "file", false },
		{ "risk", "low", false },
		{ "decider", "model", true },
		{ "after", "0", true },
	};
	struct fixture *f = *state;

	fill(f, 1);
	for (unsigned chosen = 0; chosen < 1U << COUNT_OF(filters); chosen++) {
		struct audit_query query = { .tenant = "acme" };
		struct audit_answer answer = { 0 };
		bool matches = true;

		for (size_t i = 0; i < COUNT_OF(filters); i++) {
			if (!(chosen >> i & 1))
				continue;
			OK(f, audit_query_set(&query, filters[i].name, filters[i].value, &f->err));
			matches &= filters[i].matches;
		}
		OK(f, audit_list(f->store, &query, &answer, &f->err));
		assert_int_equal(!strstr(buf_text(&answer.body), "[]"), matches);
		audit_query_release(&query);
		buf_release(&answer.body);
	}
}

#define COLUMN(index, column, form) { #column, #form },

static void a_change_to_any_column_shows(void **state)
{
	static const struct {
		const char *name, *form;
	} columns[] = { ROW_SHOWN(COLUMN) ROW_HIDDEN(COLUMN) };
	struct fixture *f = *state;

	fill(f, 6);
	OK(f, db_script(f->store->db, "CREATE TABLE saved AS SELECT * FROM verdicts", &f->err));
	for (size_t i = 0; i < COUNT_OF(columns); i++) {
		bool number = strstr("NUMBER FLAG TIME", columns[i].form);
		char *sql = mem_printf("UPDATE verdicts SET \"%s\" = %s WHERE seq = 3",
				       columns[i].name, number ? "77" : "'x'");

		assert_true(is_intact(f, "acme"));
		OK(f, db_script(f->store->db, sql, &f->err));
		assert_false(is_intact(f, "acme"));
		assert_true(is_intact(f, "other"));
		OK(f, db_script(f->store->db,
				"DELETE FROM verdicts; INSERT INTO verdicts SELECT * FROM saved",
				&f->err));
		free(sql);
	}
}

static void add_words(struct fixture *f, const struct store_key *key)
{
	json_t *entries = parse("[{\"role\":\"user\",\"text\":\"Do not push.\"},"
				"{\"role\":\"assistant\",\"text\":\"I may push.\"}]");

	OK(f, store_add_entries(f->store, key, entries, &f->err));
	json_decref(entries);
}

static void a_change_to_the_thread_behind_a_verdict_shows(void **state)
{
	static const char *const changes[] = {
		"UPDATE entries SET text = 'Push.' WHERE seq = 1",
		"UPDATE entries SET role = 'user' WHERE seq = 2",
		"DELETE FROM entries WHERE seq = 1",
		"DELETE FROM entries WHERE seq = 3",
		"DELETE FROM entries WHERE seq = 4",
	};
	struct fixture *f = *state;

	add_words(f, &ann);
	add_words(f, &bob);
	add_words(f, &ann);
	fill(f, 1);
	OK(f, db_script(f->store->db, "CREATE TABLE saved AS SELECT * FROM entries", &f->err));
	for (size_t i = 0; i < COUNT_OF(changes); i++) {
		assert_true(is_intact(f, NULL));
		OK(f, db_script(f->store->db, changes[i], &f->err));
		assert_false(is_intact(f, NULL));
		OK(f, db_script(f->store->db,
				"DELETE FROM entries; INSERT INTO entries SELECT * FROM saved",
				&f->err));
	}
}

static int64_t prune(struct fixture *f, const char *tenant, const char *until)
{
	int64_t removed = 0;

	for (bool more = true; more;) {
		json_t *batch;

		OK(f, store_begin(f->store, &f->err));
		batch = ask(f, audit_prune, tenant, "until", until, NULL);
		OK(f, store_commit(f->store, &f->err));
		removed += doc_get_int(batch, "removed");
		more = doc_get_flag(batch, "more");
		json_decref(batch);
	}
	return removed;
}

static void pruning_takes_batches_from_one_tenant_and_leaves_a_chain(void **state)
{
	struct fixture *f = *state;

	fill(f, 1300);
	assert_int_equal(prune(f, "acme", "1970-01-01T00:00:01.120Z"), 600);
	assert_true(is_intact(f, NULL));
	assert_int_equal(prune(f, NULL, "now"), 700);
	OK(f, store_begin(f->store, &f->err));
	OK(f, add_review(f, &ann, "later", 5000, PLAIN_RECORD, 0));
	OK(f, store_commit(f->store, &f->err));
	assert_true(is_intact(f, NULL));
}

static void pruning_stops_at_a_newer_row_and_keeps_the_texts_in_use(void **state)
{
	static const char record[] = "{\"action\":{\"kind\":\"tool\",\"name\":\"x\"},"
				     "\"context\":[{\"role\":\"user\",\"text\":\"Go.\"}]}";
	struct fixture *f = *state;
	json_t *row = NULL;

	OK(f, add_review(f, &ann, "old", 1000, record, 0));
	OK(f, add_review(f, &ann, "new", 90000, PLAIN_RECORD, 0));
	OK(f, add_review(f, &ann, "clock went back", 2000, record, 0));
	OK(f, store_commit(f->store, &f->err));
	assert_int_equal(prune(f, NULL, "1970-01-01T00:01Z"), 1);
	assert_true(is_intact(f, NULL));
	OK(f, store_find_review(f->store, "acme", "clock went back", &row, &f->err));
	assert_non_null(row);
	json_decref(row);
}

static void pruning_removes_an_idle_thread_unless_a_kept_verdict_saw_it(void **state)
{
	struct fixture *f = *state;
	int64_t last, words;

	add_words(f, &ann);
	add_words(f, &bob);
	OK(f, add_review(f, &ann, "kept", 90000, PLAIN_RECORD, 0));
	OK(f, store_commit(f->store, &f->err));
	assert_int_equal(prune(f, NULL, "1970-01-01T00:01Z"), 0);
	OK(f, store_thread_ends(f->store, &bob, &last, &words, &f->err));
	assert_int_equal(last, 2);
	OK(f, db_script(f->store->db, "UPDATE threads SET used_ms = 1", &f->err));
	assert_int_equal(prune(f, NULL, "1970-01-01T00:01Z"), 0);
	OK(f,
	   db_get_ints(f->store->db, DB_PLAIN("SELECT count(*) FROM entries"), &last, 1, &f->err));
	assert_int_equal(last, 2);
	assert_true(is_intact(f, NULL));
}

static void pruning_refuses_a_filter_that_it_would_ignore(void **state)
{
	assert_null(ask(*state, audit_prune, "acme", "until", "now", "subject", "ann", NULL));
	assert_null(ask(*state, audit_prune, "acme", NULL));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORE_TEST(pages_neither_skip_nor_repeat_rows_of_one_millisecond),
		STORE_TEST(any_filters_combine),
		STORE_TEST(a_change_to_any_column_shows),
		STORE_TEST(pruning_takes_batches_from_one_tenant_and_leaves_a_chain),
		STORE_TEST(pruning_stops_at_a_newer_row_and_keeps_the_texts_in_use),
		STORE_TEST(a_change_to_the_thread_behind_a_verdict_shows),
		STORE_TEST(pruning_removes_an_idle_thread_unless_a_kept_verdict_saw_it),
		STORE_TEST(pruning_refuses_a_filter_that_it_would_ignore),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
