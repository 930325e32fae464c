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
	bool intact = jsonx_get_flag(result, "ok");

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
				strtol(jsonx_get_text(json_array_get(rows, i), "id"), NULL, 10),
				expected);
		if (!jsonx_get_text(page, "next"))
			break;
		page = ask(f, audit_list, "acme", "limit", "4", "cursor",
			   jsonx_get_text(page, "next"), NULL);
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
		"UPDATE entries SET time_ms = 1 WHERE seq = 2",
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

static void a_change_to_a_text_shows_also_past_the_first_batch(void **state)
{
	static const char *const changes[] = {
		"UPDATE texts SET text = 'Stop.' WHERE text = 'Go.'",
		"UPDATE texts SET tenant = 'other' WHERE text = 'Go.'",
		"DELETE FROM texts WHERE text = 'Go.'",
		"DELETE FROM texts WHERE text <> 'Go.'",
	};
	struct fixture *f = *state;

	fill(f, 2001);
	OK(f, store_begin(f->store, &f->err));
	OK(f, add_review(f, &ann, "wordy", 5000, WORDY_RECORD, 0));
	OK(f, store_commit(f->store, &f->err));
	OK(f, db_script(f->store->db, "CREATE TABLE saved AS SELECT * FROM texts", &f->err));
	assert_true(is_intact(f, NULL));
	for (size_t i = 0; i < COUNT_OF(changes); i++) {
		json_t *result;

		OK(f, db_script(f->store->db, changes[i], &f->err));
		result = ask(f, audit_verify, NULL, NULL);
		assert_int_equal(jsonx_get_int(json_object_get(result, "row"), "seq"), 2002);
		json_decref(result);
		OK(f,
		   db_script(f->store->db,
			     "DELETE FROM texts; INSERT INTO texts SELECT * FROM saved", &f->err));
	}
}

/* The forger needs no hashing of their own: the store extends whatever head it finds. */
static void rows_forged_onto_a_kept_head_do_not_pass_for_its_chain(void **state)
{
	struct fixture *f = *state;
	json_t *before, *after;
	const char *head;

	fill(f, 1);
	before = ask(f, audit_verify, NULL, NULL);
	head = jsonx_get_text(json_array_get(json_object_get(before, "chains"), 0), "head");
	OK(f,
	   db_script(
		   f->store->db,
		   "DELETE FROM verdicts; UPDATE chains SET start_hash = head_hash, head_link = 0",
		   &f->err));
	OK(f, store_begin(f->store, &f->err));
	OK(f, add_review(f, &ann, "forged", 1000, PLAIN_RECORD, 0));
	OK(f, store_commit(f->store, &f->err));
	after = ask(f, audit_verify, NULL, "head", head, NULL);
	assert_false(jsonx_get_flag(after, "ok"));
	json_decref(before);
	json_decref(after);
}

static int64_t prune(struct fixture *f, const char *tenant, const char *until)
{
	int64_t removed = 0;

	for (bool more = true; more;) {
		json_t *batch;

		OK(f, store_begin(f->store, &f->err));
		batch = ask(f, audit_prune, tenant, "until", until, NULL);
		OK(f, store_commit(f->store, &f->err));
		removed += jsonx_get_int(batch, "removed");
		more = jsonx_get_flag(batch, "more");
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
	struct fixture *f = *state;
	json_t *row = NULL;

	OK(f, add_review(f, &ann, "old", 1000, WORDY_RECORD, 0));
	OK(f, add_review(f, &ann, "new", 90000, PLAIN_RECORD, 0));
	OK(f, add_review(f, &ann, "clock went back", 2000, WORDY_RECORD, 0));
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
	OK(f, store_last_entries(f->store, &bob, &last, &words, &f->err));
	assert_int_equal(last, 2);
	OK(f, db_script(f->store->db, "UPDATE threads SET used_ms = 1", &f->err));
	assert_int_equal(prune(f, NULL, "1970-01-01T00:01Z"), 0);
	OK(f, db_get_ints(f->store->db, DB_PLAIN("SELECT count(*) FROM entries WHERE thread <> ''"),
			  &last, 1, &f->err));
	assert_int_equal(last, 2);
	assert_true(is_intact(f, NULL));
}

static void pruning_leaves_what_an_open_session_needs(void **state)
{
	struct fixture *f = *state;
	struct buf note = BUF_INIT;
	int64_t last, words;

	add_words(f, &ann);
	OK(f, store_put_note(f->store, &ann, "window", "tripped", &f->err));
	fill(f, 1);
	usleep(2000);
	assert_int_equal(prune(f, NULL, "now"), 1);
	OK(f, store_last_entries(f->store, &ann, &last, &words, &f->err));
	assert_int_equal(words, 1);
	assert_int_equal(store_get_note(f->store, &ann, "window", &note, &f->err), 1);
	buf_release(&note);
}

static void pruning_reaches_a_tenant_whose_rows_lie_far_apart(void **state)
{
	struct fixture *f = *state;

	for (int i = 0; i < 3; i++) {
		const char id[] = { (char)('a' + i), '\0' };

		OK(f, add_review(f, &stranger, id, 1000, PLAIN_RECORD, 0));
		f->store->last_seq += 25000;
		OK(f, add_review(f, &ann, id, 1000, PLAIN_RECORD, 0));
	}
	OK(f, store_commit(f->store, &f->err));
	assert_int_equal(prune(f, "acme", "now"), 3);
	assert_true(is_intact(f, NULL));
	assert_int_equal(prune(f, NULL, "now"), 3);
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
		STORE_TEST(a_change_to_a_text_shows_also_past_the_first_batch),
		STORE_TEST(rows_forged_onto_a_kept_head_do_not_pass_for_its_chain),
		STORE_TEST(pruning_leaves_what_an_open_session_needs),
		STORE_TEST(pruning_reaches_a_tenant_whose_rows_lie_far_apart),
		STORE_TEST(pruning_refuses_a_filter_that_it_would_ignore),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
