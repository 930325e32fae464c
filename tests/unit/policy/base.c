#include "tests/unit/unit.h"

static void escaping_spells_out_controls_and_keeps_text(void **state)
{
	struct buf out = BUF_INIT;

	(void)state;
	text_escape(&out, "é安\x1b[2J\n\xe2\x80\xae\xe2\x80\xac\xc2\x9b\xff");
	assert_string_equal(out.data, "é安\\x1b[2J\\n\\u202e\\u202c\\u009b\\xff");
	buf_release(&out);
}

static void any_bytes_repair_to_what_jansson_accepts(void **state)
{
	static const char alphabet[] = "a\x80\xbf\xc0\xc2\xe0\xed\xa0\xf0\xf4\x90\xff";
	unsigned seed = 1;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		struct buf out = BUF_INIT;
		json_t *before, *after;
		char bytes[4];

		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = alphabet[(size_t)rand_r(&seed) % (sizeof(alphabet) - 1)];
		text_repair(&out, bytes, sizeof(bytes));
		before = json_stringn(bytes, sizeof(bytes));
		after = json_string(out.data);
		assert_non_null(after);
		assert_int_equal(before != NULL, out.len == sizeof(bytes));
		json_decref(before);
		json_decref(after);
		buf_release(&out);
	}
}

static void a_cut_never_splits_a_character(void **state)
{
	char field[6];

	(void)state;
	text_copy(field, sizeof(field), "安安安");
	assert_string_equal(field, "安");
}

static void broken_strings_parse_and_whole_ones_stay(void **state)
{
	const char text[] =
		"\xef\xbb\xbf[\"\\ud83d\", \"\\ud83d\\ude00\", \"\\u0000\xff\", \"\\\\ud83d\"]";
	struct error err;
	json_t *json = jsonx_parse(text, strlen(text), &err);

	(void)state;
	assert_string_equal(json_string_value(json_array_get(json, 0)), "\\ud83d");
	assert_string_equal(json_string_value(json_array_get(json, 1)), "😀");
	assert_string_equal(json_string_value(json_array_get(json, 2)), "\\u0000\\xff");
	assert_string_equal(json_string_value(json_array_get(json, 3)), "\\ud83d");
	json_decref(json);
}

static bool parses(const char *open, const char *close, int times)
{
	struct buf text = BUF_INIT;
	struct error err;
	json_t *json;
	bool parsed;

	buf_add_char(&text, '[');
	for (int i = 0; i < 2 * times; i++)
		buf_printf(&text, "%s%s", i == times ? "0" : "", i < times ? open : close);
	buf_add_char(&text, ']');
	json = jsonx_parse(text.data, text.len, &err);
	parsed = json != NULL;
	json_decref(json);
	buf_release(&text);
	return parsed;
}

static void json_within_the_limits_parses_and_past_them_does_not(void **state)
{
	(void)state;
	assert_true(parses("[", "]", JSONX_MAX_DEPTH - 1));
	assert_false(parses("[", "]", JSONX_MAX_DEPTH));
	assert_true(parses("0,", "", JSONX_MAX_VALUES - 2));
	assert_false(parses("0,", "", JSONX_MAX_VALUES - 1));
	assert_true(parses("\"[\\\"[\",", "", JSONX_MAX_DEPTH));
	assert_false(parses("{\"a\":0,\"a\":", "}", 1));
}

static void paths_resolve_and_nest_by_whole_names(void **state)
{
	char *path = path_resolve("/a/b", "../../../c//./d/");

	(void)state;
	assert_string_equal(path, "/c/d");
	assert_true(path_within(path, "/c") && path_within(path, "/") && path_within(path, path));
	assert_false(path_within("/cd", "/c"));
	free(path);
}

static void a_map_agrees_with_an_array(void **state)
{
	static char slots[500];
	void *expected[COUNT_OF(slots)] = { 0 };
	struct map map = { 0 };
	unsigned seed = 1;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		size_t at = (size_t)rand_r(&seed) % COUNT_OF(slots);
		void *value = rand_r(&seed) % 3 ? &slots[at] : NULL;
		char key[24];

		snprintf(key, sizeof(key), "%zu", at);
		assert_ptr_equal(map_get(&map, key), expected[at]);
		assert_ptr_equal(value ? map_put(&map, key, value) : map_remove(&map, key),
				 expected[at]);
		expected[at] = value;
	}
	map_release(&map, NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(escaping_spells_out_controls_and_keeps_text),
		cmocka_unit_test(any_bytes_repair_to_what_jansson_accepts),
		cmocka_unit_test(a_cut_never_splits_a_character),
		cmocka_unit_test(broken_strings_parse_and_whole_ones_stay),
		cmocka_unit_test(json_within_the_limits_parses_and_past_them_does_not),
		cmocka_unit_test(paths_resolve_and_nest_by_whole_names),
		cmocka_unit_test(a_map_agrees_with_an_array),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
