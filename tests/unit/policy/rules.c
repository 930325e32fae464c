#include "policy/rules/rules.h"
#include "policy/rules/remember.h"
#include "policy/rules/starlark.h"
#include "tests/unit/policy/trial.h"
#include "tests/unit/unit.h"

static char *describe(const char *text)
{
	struct rules *rules = rules_new();
	struct buf out = BUF_INIT;
	struct error err;

	if (load_rules_text(rules, "f", text, strlen(text), &err) < 0) {
		buf_add_text(&out, err.text);
	} else {
		json_t *list = rules_describe(rules);

		jsonx_dump(&out, list);
		json_decref(list);
	}
	rules_free(rules);
	return buf_take(&out);
}

static void assert_gives(const char *text, const char *part)
{
	char *result = describe(text);

	if (!strstr(result, part))
		fail_msg("%.200s\ngave %s", text, result);
	free(result);
}

static void line_endings_and_a_bom_change_nothing(void **state)
{
	char *plain = describe(
		"# c\nA = ['a'] + \\\n ['b']\nprefix_rule(A,\n justification = '''x\ny''')\n");

	(void)state;
	assert_non_null(strstr(plain, "\"f:4\""));
	assert_gives("\xef\xbb\xbf# c\r\nA = ['a'] + \\\r\n ['b']\r\nprefix_rule(A,\r\n "
		     "justification = '''x\r\ny''')",
		     plain);
	free(plain);
}

static void what_is_not_understood_names_its_line(void **state)
{
	(void)state;
	assert_gives("\nfor x in ['a']:\n  prefix_rule([x])", "f:2: `for` is not a variable");
	assert_gives("\n\ndef f():\n  pass", "f:3: ");
	assert_gives("A = ['a']\nprefix_rule([x for x in A])", "f:2: ");
	assert_gives("A = 'a'\nprefix_rule([f'{A}'])", "f:2: ");
	assert_gives("prefix_rule('a b'.split())", "f:1: cannot read `.split");
	assert_gives("prefix_rule(['a']) if False else None", "f:1: cannot read `if False");
	assert_gives("A = ['a']\nA += ['b']", "f:2: ");
	assert_gives("\nprefix_rule(\n['a'],\ndecision='deny')", "f:2: decision must be");
	assert_gives("\nprefix_rule(['a'], match=['b c'])",
		     "f:2: the match example `b c` does not match");
	assert_gives("prefix_rule(['a'], not_match=[['a', 'b']])", "f:1: the not_match example");
	assert_gives("prefix_rule(['a'],\n decison='allow')",
		     "f:2: prefix_rule has no argument `decison`");
	assert_gives("# a\rprefix_rule(['a'], 'forbidden')\r", "f:1: a line ends in CR alone");
	assert_gives("\n\xff", "f:2: the file is not UTF-8");
}

static void assert_repeated_gives(const char *start, const char *middle, size_t count,
				  const char *end, const char *part)
{
	struct buf text = BUF_INIT;

	buf_add_text(&text, start);
	while (count--)
		buf_add_text(&text, middle);
	buf_add_text(&text, end);
	assert_gives(buf_text(&text), part);
	buf_release(&text);
}

static void limits_are_errors(void **state)
{
	struct rules *rules = rules_new();
	struct error err;

	(void)state;
	assert_repeated_gives("", "[", STARLARK_MAX_DEPTH + 1, "", "brackets nest");
	assert_repeated_gives("a = 'x'\n", "a = a + a\n", 64, "", "the values need more");
	assert_repeated_gives("prefix_rule([", "'a',", LOAD_MAX_LENGTH, "])", "\"allow\"");
	assert_repeated_gives("prefix_rule([", "'a',", LOAD_MAX_LENGTH + 1, "])",
			      "pattern has more");
	assert_repeated_gives("a = ['x']\n", "a = a + a\n", 12,
			      "b = [a]\nb = b+b+b+b+b+b+b+b\nb = b+b+b+b+b+b+b+b\n"
			      "b = b+b+b+b+b+b+b+b\nprefix_rule(b+b+b+b+b+b+b+b)",
			      "too large in all");
	assert_int_equal(load_rules_file(rules, "/dev/zero", NULL, &err), -1);
	rules_free(rules);
}

static struct action command(const char *text)
{
	return (struct action){ .shell = text, .cwd = TRIAL_CWD };
}

static int remember_action(const char *folder, const struct action *action, bool allow,
			   struct error *err)
{
	struct strlist heads = STRLIST_INIT;
	int rc;

	remember_find_rules(action, &heads);
	rc = remember_rules(folder, &heads, allow, err);
	strlist_release(&heads);
	return rc;
}

static char *remembered(const char *folder)
{
	char *path = path_resolve(folder, "default.rules");
	struct buf text = BUF_INIT;
	struct error err;

	assert_int_equal(buf_read_file(&text, path, 1 << 20, &err), 0);
	remove(path);
	assert_int_equal(rmdir(folder), 0);
	free(path);
	return buf_take(&text);
}

static void a_remembered_answer_holds_for_that_command(void **state)
{
	struct action odd = command("cd src && make 'a\"), \\b\n' | head"),
		      push = command("ls; git push");
	struct action host = { .kind = ACTION_NETWORK, .host = "Example.com", .port = 443 },
		      unknown = command("make $X");
	char folder[] = "/tmp/approvd-rules-XXXXXX",
	     *text = path_resolve(mkdtemp(folder), "default.rules");
	struct trial trial;
	struct error err;

	(void)state;
	trial_write(text, "# no final newline");
	free(text);
	assert_false(remember_is_possible(&unknown));
	assert_false(remember_is_possible(&(struct action){ .shell = "python3 - <<< code" }));
	assert_int_equal(remember_action(folder, &unknown, true, &err), -1);
	assert_int_equal(remember_action(folder, &odd, true, &err), 0);
	assert_int_equal(remember_action(folder, &push, false, &err), 0);
	assert_int_equal(remember_action(folder, &host, false, &err), 0);
	text = remembered(folder);
	trial_init(&trial, "", text);
	assert_int_equal(trial_result(trial_judge(&trial, trial_command(odd.shell, TRIAL_CWD))),
			 TRIAL_ALLOW);
	assert_int_equal(trial_result(trial_judge(&trial, trial_command("make other", TRIAL_CWD))),
			 TRIAL_REVIEW);
	assert_int_equal(trial_result(trial_judge(&trial, trial_command("git push -u", TRIAL_CWD))),
			 TRIAL_FORBID);
	assert_int_equal(trial_result(trial_judge(&trial, trial_command("ls", TRIAL_CWD))),
			 TRIAL_ROUTINE);
	assert_int_equal(rules_match_host(trial.policy->rules, "example.com")->decision,
			 DECISION_DENY);
	trial_release(&trial);
	free(text);
}

static void answers_given_at_once_are_each_kept_once(void **state)
{
	char folder[] = "/tmp/approvd-rules-XXXXXX", *text;
	size_t lines = 0;
	int status;

	(void)state;
	assert_non_null(mkdtemp(folder));
	for (int i = 0; i < 16; i++) {
		char line[] = { 'm', 'a', 'k', 'e', ' ', (char)('a' + i / 2), '\0' };
		struct action action = command(line);
		struct error err;

		if (fork() == 0)
			_exit(remember_action(folder, &action, true, &err) < 0);
	}
	while (wait(&status) > 0)
		assert_int_equal(status, 0);
	text = remembered(folder);
	for (const char *at = text; *at; at++)
		lines += *at == '\n';
	assert_int_equal(lines, 8);
	free(text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(line_endings_and_a_bom_change_nothing),
		cmocka_unit_test(what_is_not_understood_names_its_line),
		cmocka_unit_test(limits_are_errors),
		cmocka_unit_test(a_remembered_answer_holds_for_that_command),
		cmocka_unit_test(answers_given_at_once_are_each_kept_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
