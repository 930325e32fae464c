#include "policy/entry.h"
#include "store/token.h"
#include "tests/unit/store/fixture.h"

static json_t *find(struct fixture *f, const char *tenant, const char *id)
{
	json_t *row = NULL;

	OK(f, store_find_review(f->store, tenant, id, &row, &f->err));
	return row;
}

static int64_t count(struct fixture *f, const char *sql)
{
	int64_t number;

	OK(f, db_get_ints(f->store->db, DB_PLAIN(sql), &number, 1, &f->err));
	return number;
}

static void a_record_comes_back_whole_and_its_texts_are_kept_once(void **state)
{
	static const char text[] =
		"{\"thread\":\"t\",\"justification\":\"$1 {a|b} '\\u00e9\\ud83d\\ude00\\u001b\","
		"\"action\":{\"kind\":\"tool\",\"name\":\"x\",\"arguments\":{\"a\":[1,\"\\u202e\"]}"
		"},"
		"\"context\":[{\"role\":\"user\",\"text\":\"Go.\"},{\"role\":\"assistant\","
		"\"text\":\"\"}],"
		"\"run\":{\"id\":\"r\",\"mode\":\"read-only\"},\"evidence\":{\"n\":1.5}}";
	struct fixture *f = *state;
	json_t *expected = parse(text), *row;

	OK(f, add_review(f, &ann, "one", 5, text, 0));
	OK(f, add_review(f, &ann, "two", 9000, text, 0));
	row = find(f, "acme", "two");
	assert_true(json_equal(json_object_get(row, "record"), expected));
	assert_string_equal(jsonx_get_text(row, "reason"), "No \\xff.");
	assert_string_equal(jsonx_get_text(row, "time"), "1970-01-01T00:00:09.000Z");
	assert_int_equal(count(f, "SELECT count(*) FROM texts"), 3);
	json_decref(row);
	json_decref(expected);
}

static void an_id_is_unique_within_a_tenant_alone(void **state)
{
	struct fixture *f = *state;

	OK(f, add_review(f, &ann, "0123456789ab", 1, PLAIN_RECORD, 0));
	assert_null(find(f, "other", "0123456789ab"));
	assert_null(find(f, "acme", "ffffffff89ab"));
	OK(f, add_review(f, &stranger, "0123456789ab", 1, PLAIN_RECORD, 0));
	assert_int_equal(add_review(f, &bob, "0123456789ab", 1, PLAIN_RECORD, 0), -1);
}

static void a_verdict_replaces_its_pending_row(void **state)
{
	struct fixture *f = *state;
	json_t *rows = NULL, *row;

	OK(f, add_review(f, &ann, "a", 1, PLAIN_RECORD, 50));
	OK(f, add_review(f, &ann, "a", 1, PLAIN_RECORD, 100));
	OK(f, add_review(f, &stranger, "a", 1, PLAIN_RECORD, 200));
	OK(f, store_find_expired(f->store, 150, 10, &rows, &f->err));
	assert_int_equal(json_array_size(rows), 1);
	assert_int_equal(jsonx_get_int(json_array_get(rows, 0), "expires_ms"), 100);
	OK(f, add_review(f, &ann, "a", 2, PLAIN_RECORD, 0));
	row = find(f, "acme", "a");
	assert_string_equal(jsonx_get_text(row, "status"), "decided");
	assert_int_equal(count(f, "SELECT count(*) FROM pending"), 1);
	json_decref(rows);
	json_decref(row);
}

static void a_rollback_leaves_no_gap_in_the_chain(void **state)
{
	struct fixture *f = *state;
	json_t *result;

	OK(f, add_review(f, &ann, "lost", 1, PLAIN_RECORD, 0));
	store_rollback(f->store);
	OK(f, store_begin(f->store, &f->err));
	OK(f, add_review(f, &ann, "kept", 1, PLAIN_RECORD, 0));
	OK(f, store_commit(f->store, &f->err));
	assert_null(find(f, "acme", "lost"));
	result = ask(f, audit_verify, NULL, NULL);
	assert_true(jsonx_get_flag(result, "ok"));
	json_decref(result);
}

static void add_entries(struct fixture *f, enum entry_role role, int how_many, const char *id)
{
	json_t *entries = json_array();

	for (int i = 0; i < how_many; i++) {
		json_array_append_new(entries, entry_new(role, "text"));
		jsonx_set_text(json_array_get(entries, (size_t)i), "id", id);
	}
	OK(f, store_add_entries(f->store, &ann, entries, &f->err));
	json_decref(entries);
}

static void an_entry_that_is_sent_again_is_skipped(void **state)
{
	struct fixture *f = *state;
	int64_t last, words;

	add_entries(f, ENTRY_USER, 2, "same");
	add_entries(f, ENTRY_TOOL_CALL, 2, NULL);
	add_entries(f, ENTRY_USER, 1, "same");
	OK(f, store_last_entries(f->store, &ann, &last, &words, &f->err));
	assert_int_equal(last, 3);
	assert_int_equal(words, 1);
	OK(f, store_last_entries(f->store, &bob, &last, &words, &f->err));
	assert_int_equal(last, 0);
}

static void no_flood_pushes_the_users_words_out(void **state)
{
	struct fixture *f = *state;
	json_t *entries = NULL;

	add_entries(f, ENTRY_UNVERIFIED, 250, NULL);
	add_entries(f, ENTRY_ASSISTANT, 2, NULL);
	add_entries(f, ENTRY_USER, 1, NULL);
	add_entries(f, ENTRY_UNVERIFIED, 250, NULL);
	add_entries(f, ENTRY_TOOL_RESULT, 250, NULL);
	add_entries(f, ENTRY_USER, 1, NULL);
	OK(f, store_read_thread(f->store, &ann, 753, 100000, &entries, &f->err));
	assert_int_equal(json_array_size(entries), 2 + 100 + 200);
	assert_int_equal(jsonx_get_int(json_array_get(entries, 0), "seq"), 252);
	assert_string_equal(jsonx_get_text(json_array_get(entries, 1), "role"), "user");
	assert_int_equal(jsonx_get_int(json_array_get(entries, 301), "seq"), 753);
	json_decref(entries);
	OK(f, store_read_thread(f->store, &ann, 753, 1000, &entries, &f->err));
	assert_in_range(json_array_size(entries), 5, 25);
	assert_string_equal(jsonx_get_text(json_array_get(entries, 1), "role"), "user");
	json_decref(entries);
}

static void a_note_belongs_to_one_thread(void **state)
{
	struct fixture *f = *state;
	struct buf value = BUF_INIT;

	OK(f, store_put_note(f->store, &ann, "n", "old", &f->err));
	OK(f, store_put_note(f->store, &ann, "n", "new", &f->err));
	assert_int_equal(store_get_note(f->store, &bob, "n", &value, &f->err), 0);
	assert_int_equal(store_get_note(f->store, &stranger, "n", &value, &f->err), 0);
	assert_int_equal(store_get_note(f->store, &ann, "n", &value, &f->err), 1);
	assert_string_equal(value.data, "new");
	buf_release(&value);
}

static bool has_override(struct fixture *f, const struct store_key *key, const char *action,
			 int64_t now_ms)
{
	json_t *override = NULL;
	bool found;

	OK(f, store_find_override(f->store, key, action, now_ms, &override, &f->err));
	found = override;
	json_decref(override);
	return found;
}

static void an_override_serves_one_subject_one_action_once(void **state)
{
	struct fixture *f = *state;

	assert_int_equal(store_add_override(f->store, &ann, "push", "r", "eve", 100, &f->err), 1);
	assert_true(has_override(f, &ann, "push", 99));
	assert_false(has_override(f, &ann, "push", 100));
	assert_false(has_override(f, &ann, "pull", 99));
	assert_false(has_override(f, &bob, "push", 99));
	assert_false(has_override(f, &stranger, "push", 99));
	assert_int_equal(store_spend_override(f->store, "other", "r", &f->err), 0);
	assert_int_equal(store_spend_override(f->store, "acme", "r", &f->err), 1);
	assert_int_equal(store_spend_override(f->store, "acme", "r", &f->err), 0);
	assert_int_equal(store_add_override(f->store, &ann, "push", "r", "eve", 100, &f->err), 0);
	assert_false(has_override(f, &ann, "push", 99));
}

static void a_token_works_until_it_expires_or_is_revoked(void **state)
{
	struct token made = { .role = ROLE_AUDITOR, .tenant = "acme", .expires_ms = 100 },
		     seen = { 0 };
	char text[TOKEN_TEXT_SIZE], wrong[TOKEN_TEXT_SIZE];
	struct fixture *f = *state;

	OK(f, token_create(f->store, &made, text, &f->err));
	memcpy(wrong, text, sizeof(wrong));
	wrong[strlen(wrong) - 1] ^= 1;
	assert_int_equal(token_check(f->store, wrong, 99, &seen, &f->err), 0);
	assert_int_equal(token_check(f->store, "approvd_", 99, &seen, &f->err), 0);
	assert_int_equal(token_check(f->store, text, 100, &seen, &f->err), 0);
	assert_int_equal(seen.role, ROLE_NONE);
	assert_int_equal(token_check(f->store, text, 99, &seen, &f->err), 1);
	assert_int_equal(seen.role, ROLE_AUDITOR);
	assert_string_equal(seen.subject, made.id);
	assert_int_equal(token_revoke(f->store, "000000000000", &f->err), 0);
	assert_int_equal(token_revoke(f->store, made.id, &f->err), 1);
	assert_int_equal(token_check(f->store, text, 99, &seen, &f->err), 0);
}

static void a_reader_cannot_write(void **state)
{
	struct fixture *f = *state;
	struct store *reader = NULL;

	OK(f, store_commit(f->store, &f->err));
	OK(f, store_open(&reader, f->location, STORE_READ, &f->err));
	assert_int_equal(store_put_note(reader, &ann, "n", "v", &f->err), -1);
	store_free(reader);
}

static void a_text_is_shared_with_other_writers_and_kept_again_after_a_rollback(void **state)
{
	struct fixture *f = *state;
	json_t *row;

	OK(f, add_review(f, &ann, "lost", 1, WORDY_RECORD, 0));
	store_rollback(f->store);
	OK(f, store_begin(f->store, &f->err));
	OK(f, add_review(f, &stranger, "theirs", 1, WORDY_RECORD, 0));
	OK(f, add_review(f, &ann, "first", 1, WORDY_RECORD, 0));
	OK(f, store_commit(f->store, &f->err));
	store_free(f->store);
	OK(f, store_open(&f->store, f->location, STORE_WRITE, &f->err));
	OK(f, store_begin(f->store, &f->err));
	OK(f, add_review(f, &bob, "second", 1, WORDY_RECORD, 0));
	assert_int_equal(count(f, "SELECT count(*) FROM texts WHERE tenant = 'acme'"), 2);
	assert_int_equal(count(f, "SELECT count(*) FROM texts"), 4);
	assert_non_null(row = find(f, "acme", "second"));
	json_decref(row);
}

static void a_policy_is_kept_again_after_a_rollback(void **state)
{
	struct fixture *f = *state;

	OK(f, store_add_policy(f->store, "sha256:1", json_null(), &f->err));
	store_rollback(f->store);
	OK(f, store_begin(f->store, &f->err));
	OK(f, store_add_policy(f->store, "sha256:1", json_null(), &f->err));
	assert_int_equal(count(f, "SELECT count(*) FROM policies"), 1);
}

/* SQLite counts the steps of each prepared statement, so this needs no clock. */
static void no_statement_of_a_review_reads_through_the_store(void **state)
{
	static const char sql[] =
		"SELECT sql FROM sqlite_stmt WHERE nstep > 1000 * run AND run > 0";
	struct audit_query query = { .tenant = "acme" };
	struct audit_answer answer = { 0 };
	struct fixture *f = *state;
	struct buf slow = BUF_INIT;
	json_t *story = NULL;
	char id[32];

	if (db_get_text(f->store->db, DB_PLAIN(sql), &slow, &f->err) < 0)
		skip(); /* PostgreSQL, or a SQLite without that table */
	for (int i = 0; i < 1000; i++) {
		snprintf(id, sizeof(id), "%024d", i);
		assert_null(find(f, "acme", id));
		OK(f, add_review(f, &ann, id, i, WORDY_RECORD, 0));
	}
	OK(f, store_commit(f->store, &f->err));
	OK(f, audit_query_set(&query, "id", id, &f->err));
	OK(f, audit_story(f->store, &query, &answer, &story, &f->err));
	assert_non_null(story);
	OK(f, db_get_text(f->store->db, DB_PLAIN(sql), &slow, &f->err));
	assert_string_equal(buf_text(&slow), "");
	json_decref(story);
	audit_query_release(&query);
	buf_release(&answer.body);
}

static void a_description_has_no_password(void **state)
{
	static const char *const urls[] = {
		"postgresql://u:hunter2@h/db",        "postgres://u:a@hunter2@h/db",
		"postgresql://h/db?password=hunter2", "postgresql://h/db?password=a@hunter2",
		"postgresql://u:hunter2?@h/db",
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(urls); i++) {
		char *text = db_describe(urls[i]);

		assert_null(strstr(text, "hunter2"));
		if (i < 3)
			assert_string_equal(text, "postgresql://h/db");
		free(text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORE_TEST(a_record_comes_back_whole_and_its_texts_are_kept_once),
		STORE_TEST(an_id_is_unique_within_a_tenant_alone),
		STORE_TEST(a_verdict_replaces_its_pending_row),
		STORE_TEST(a_rollback_leaves_no_gap_in_the_chain),
		STORE_TEST(an_entry_that_is_sent_again_is_skipped),
		STORE_TEST(no_flood_pushes_the_users_words_out),
		STORE_TEST(a_note_belongs_to_one_thread),
		STORE_TEST(an_override_serves_one_subject_one_action_once),
		STORE_TEST(a_token_works_until_it_expires_or_is_revoked),
		STORE_TEST(a_reader_cannot_write),
		STORE_TEST(a_text_is_shared_with_other_writers_and_kept_again_after_a_rollback),
		STORE_TEST(a_policy_is_kept_again_after_a_rollback),
		STORE_TEST(no_statement_of_a_review_reads_through_the_store),
		cmocka_unit_test(a_description_has_no_password),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
