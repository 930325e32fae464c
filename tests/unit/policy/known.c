#include "policy/known/git.h"
#include "policy/known/secret_files.h"
#include "tests/unit/unit.h"

static void control_files_are_known_in_any_case_and_branches_are_not(void **state)
{
	(void)state;
	assert_int_equal(git_control_length("hooks/pre-commit"), strlen("hooks"));
	assert_int_equal(git_control_length("modules/a/CONFIG"), strlen("modules/a/CONFIG"));
	assert_int_equal(git_control_length("refs/heads/config"), 0);
	assert_int_equal(git_control_length("hook"), 0);
}

static void a_pointer_is_read_as_git_reads_it(void **state)
{
	char *target = git_pointer_target(".git", "gitdir: ../a b\r\n");

	(void)state;
	assert_string_equal(target, "../a b");
	assert_null(git_pointer_target(".git", "# a note\ngitdir: ../a\n"));
	assert_null(git_pointer_target("commondir", ""));
	free(target);
}

static void a_global_option_takes_the_next_word_unless_its_value_is_attached(void **state)
{
	(void)state;
	assert_true(git_option_takes_next("--namespace"));
	assert_false(git_option_takes_next("--git-dir=a"));
	assert_false(git_option_takes_next("--no-pager"));
}

static void what_the_sandbox_closes_in_a_home_folder_is_no_routine_read(void **state)
{
	(void)state;
	for (const struct secret_file *file = secret_files; file->path; file++)
		if (!strchr(file->path, '/') && !secret_files_match_path(file->path))
			fail_msg("%s", file->path);
	assert_false(secret_files_match_path(".config/app/settings.toml"));
}

static void a_star_stands_for_any_text_at_its_own_place_only(void **state)
{
	const char *patterns = "CC LD_* *PATH *SSL* diff.*.command";
	const char *matching[] = { "CC",     "LD_", "LD_X",    "PATH",
				   "GOPATH", "SSL", "A_SSL_B", "diff.a.b.command" };
	const char *others[] = { "", "C", "CCC", "OLD_X", "PATHS", "SS", "diff.command", "CC LD_" };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(matching); i++)
		assert_true(text_list_matches(patterns, matching[i]));
	for (size_t i = 0; i < COUNT_OF(others); i++)
		assert_false(text_list_matches(patterns, others[i]));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(control_files_are_known_in_any_case_and_branches_are_not),
		cmocka_unit_test(a_star_stands_for_any_text_at_its_own_place_only),
		cmocka_unit_test(a_pointer_is_read_as_git_reads_it),
		cmocka_unit_test(a_global_option_takes_the_next_word_unless_its_value_is_attached),
		cmocka_unit_test(what_the_sandbox_closes_in_a_home_folder_is_no_routine_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
