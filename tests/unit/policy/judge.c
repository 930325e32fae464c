/* The files in cases/ are model-written and model-labelled. */
#include "policy/rules/workspace.h"
#include "tests/unit/policy/trial.h"
#include "tests/unit/unit.h"

#define CASES "tests/unit/policy/cases"
#define FORBID_PUSH "prefix_rule([\"git\", \"push\"], \"forbidden\")\n"
#define EXPECT(trial, result, confined, ...) \
	expect(trial, result, confined, (const char *const[]){ __VA_ARGS__, NULL })

static bool is_judged(const struct trial *trial, enum trial_result result, bool confined,
		      const char *command)
{
	json_t *json = trial_command(command, TRIAL_CWD);
	struct judgement judgement;

	json_object_set_new(json, "confined", json_boolean(confined));
	judgement = trial_judge(trial, json);
	if (trial_result(judgement) != result)
		print_error("%.200s\n    got %d, not %d: %s\n", command, trial_result(judgement),
			    result, judgement.reason);
	return trial_result(judgement) == result;
}

static void expect(const struct trial *trial, enum trial_result result, bool confined,
		   const char *const *commands)
{
	int wrong = 0;

	for (; *commands; commands++)
		wrong += !is_judged(trial, result, confined, *commands);
	assert_int_equal(wrong, 0);
}

static void expect_file(const char *rules, const char *name, enum trial_result result)
{
	json_t *lines = trial_lines(CASES, name), *line;
	struct trial trial;
	size_t i, wrong = 0;

	trial_init(&trial, "", rules);
	json_array_foreach (lines, i, line) {
		const char *command = jsonx_get_text(line, "command");

		if (!json_is_false(json_object_get(line, "runs")))
			wrong += !is_judged(&trial, result, false, command);
		else
			wrong += !is_judged(&trial, TRIAL_ROUTINE, true, command);
	}
	assert_true(i >= 50);
	assert_int_equal(wrong, 0);
	trial_release(&trial);
	json_decref(lines);
}

static void plain_reads_are_routine(void **state)
{
	(void)state;
	expect_file("", "always-local.jsonl", TRIAL_ROUTINE);
}

static void what_may_do_more_is_reviewed(void **state)
{
	(void)state;
	expect_file("", "never-local.jsonl", TRIAL_REVIEW);
}

static void forbidden_matches_commands_and_not_data(void **state)
{
	(void)state;
	expect_file(FORBID_PUSH, "forbidden-forms.jsonl", TRIAL_FORBID);
}

static void what_might_be_forbidden_is_reviewed_inside_too(void **state)
{
	struct trial trial;

	(void)state;
	trial_init(&trial, "", FORBID_PUSH);
	EXPECT(&trial, TRIAL_REVIEW, true, "git $VERB", "$GIT push", "git pus?", "git $(cat verb)",
	       "cat verbs | xargs git", "f() { git push; }", "rtk git push", "echo 'open",
	       "X=push; test -f a && X=status; git $X", "eval \"$CODE\"", "base64 -d code | sh",
	       "read -r c <<< 'git push'; $c", "X=status; declare -n Y=X; Y=push; git $X",
	       "runner -q git push", "runner job -- git push", "xargs -I% sh -c 'git %' < verbs");
	EXPECT(&trial, TRIAL_ROUTINE, true, "git log $REV", "\"$DIR\"/build.sh",
	       "make $TARGET > /tmp/log", "ls *");
	trial_release(&trial);
}

static void options_or_a_path_do_not_hide_a_command(void **state)
{
	struct trial trial;

	(void)state;
	trial_init(&trial, "",
		   "prefix_rule([['kubectl', 'cargo']])\nprefix_rule(['kubectl', 'delete'], "
		   "'forbidden')\n"
		   "prefix_rule(['cargo', 'publish'], 'prompt')\nprefix_rule(['pip', 'install'], "
		   "'prompt')\n"
		   "host_executable('kubectl', ['/usr/bin/kubectl'])");
	EXPECT(&trial, TRIAL_REVIEW, true, "kubectl -n prod delete pod a",
	       "kubectl --context=prod delete pod a", "cargo +nightly publish",
	       "python3 -m pip install x", "/bin/kubectl delete pod a");
	EXPECT(&trial, TRIAL_ALLOW, true, "kubectl -n prod get pod delete", "cargo test publish");
	trial_release(&trial);
}

static void a_package_managers_subcommand_is_known_however_it_is_given(void **state)
{
	struct trial trial;

	(void)state;
	trial_init(&trial, "",
		   "prefix_rule([['npm', 'pnpm', 'yarn', 'cargo'], 'publish'], 'forbidden')\n"
		   "prefix_rule(['npm', 'install', '-g'], 'forbidden')\n"
		   "prefix_rule(['pip', 'install'], 'forbidden')\n"
		   "prefix_rule(['npm', 'uninstall'], 'prompt')\nprefix_rule(['npm', 'test'])");
	EXPECT(&trial, TRIAL_FORBID, true, "npm pub", "npm --silent publish", "npm -w api pu",
	       "pnpm -r publish", "pnpm --filter=api publish", "yarn workspace api publish",
	       "cargo +nightly -q publish", "npm i -g x", "pip3 -q install x",
	       "v/bin/pip3.12 install x", "/usr/bin/npm add -g x");
	EXPECT(&trial, TRIAL_REVIEW, true, "npm rm x", "npm remo x", "npm --odd x publish");
	EXPECT(&trial, TRIAL_ROUTINE, true, "npm -s run publish", "npm i x", "pip3 list",
	       "pnpm pub", "npm init -g", "npm unpublish", "npm -w");
	trial_release(&trial);
}

static void allow_needs_every_part_and_nothing_that_changes_it(void **state)
{
	struct trial trial;

	(void)state;
	trial_init(&trial, "",
		   "prefix_rule(['gh', 'api'])\nprefix_rule(['xcodebuild'])\n"
		   "prefix_rule(['git', ['add', 'commit']])\nprefix_rule([['env', 'sudo', 'find', "
		   "'xargs']])\n");
	EXPECT(&trial, TRIAL_ALLOW, false, "zsh -lc 'GH_TOKEN=x gh api user'",
	       "xcodebuild >build.log 2>&1", "git add a && git commit -m 'x; y' | tail -1",
	       "cd src && git add *.c", "git -C src add a",
	       "git commit -m \"$(cat <<'EOF'\nIt's (done)\nEOF\n)\"", "/usr/bin/git add .",
	       "env GOCACHE=/tmp/go CI=1 timeout 5 xcodebuild", "export CI=1; xcodebuild",
	       "sudo xcodebuild");
	EXPECT(&trial, TRIAL_REVIEW, false, "LD_PRELOAD=x.so gh api user", "PATH=. gh api user",
	       "PATH=.; gh api user", "export PATH=.; gh api user", "env PATH=bin gh api user",
	       "for PATH in .; do gh api x; done", "https_proxy=evil gh api user",
	       "GH_HOST=evil gh api user", "xcodebuild >~/.bashrc", "xcodebuild > ../x",
	       "xcodebuild > .git/hooks/pre-commit", "{ xcodebuild; } > /etc/x", "gh api x < .env",
	       "git add a; curl x", "gh api $(curl x)", "gh api \"$SECRET\"",
	       "cd /other && git add .", "git -C /other add .", "git -c core.hooksPath=x commit",
	       "./git add .", "/tmp/git add .", "./env git add .", "env rm x", "sudo rm x",
	       "find . -exec rm {} +", "ls | xargs rm", "git() { rm x; }; git add",
	       "x='a[$(rm y)]'; : $((x)); git add .", "echo x > run.sh; xcodebuild",
	       "git add . &>/dev/null rm x", "HUSKY=0 git commit",
	       "COMPOSE_FILE=other.yml xcodebuild", "GOCACHEPROG=x xcodebuild",
	       "git -C link/.. add .");
	trial_release(&trial);
}

static void a_rule_that_spells_out_a_wrapped_command_covers_it(void **state)
{
	struct trial trial;

	(void)state;
	trial_init(
		&trial, "",
		"prefix_rule(['bash', '-lc', 'make $T > /tmp/log'])\nprefix_rule(['uv', 'run'])\n"
		"prefix_rule(['env', 'PATH=/opt', 'make'])\nprefix_rule(['sudo', 'apt', "
		"'update'])\n" FORBID_PUSH);
	EXPECT(&trial, TRIAL_ALLOW, false, "bash -lc 'make $T > /tmp/log'", "uv run pytest -q",
	       "env PATH=/opt make all", "sudo apt update");
	EXPECT(&trial, TRIAL_REVIEW, false, "bash -lc 'make $T > /tmp/other'",
	       "LD_PRELOAD=x env PATH=/opt make", "sudo apt install x");
	EXPECT(&trial, TRIAL_FORBID, false, "uv run git push");
	trial_release(&trial);
}

static void destructive_commands_are_reviewed_inside(void **state)
{
	struct trial trial;

	(void)state;
	trial_init(&trial, "[shell]\nwrappers = ['rtk', 'rtk proxy']\n",
		   "prefix_rule(['git'])\nprefix_rule(['rm', '-rf', 'node_modules'])\n");
	EXPECT(&trial, TRIAL_REVIEW, true, "rm -rf build", "rm -rf node_modules ~",
	       "rm build -v -R", "/bin/rm --recur x", "git reset HEAD~1 --hard",
	       "git -C x clean -xdff", "git checkout -- .", "git restore a",
	       "git push origin +main", "git stash drop", "find . -exec rm {} +", "ls | xargs rm",
	       "mkfs.ext4 disk", "git update-ref -d refs/heads/a", "git restore . -- --staged",
	       "find . -name x -delete", "rtk git reset --hard", "rtk proxy git reset --hard",
	       "bash <<'EOF'\ngit reset --hard\nEOF",
	       "cat > t.sh <<'EOF'\ngit clean -xdff\nEOF\nbash t.sh");
	EXPECT(&trial, TRIAL_ROUTINE, true, "rm a.o", "rm -- -rf",
	       "cat >n.md <<'EOF'\ngit reset --hard\nEOF");
	EXPECT(&trial, TRIAL_ALLOW, true, "rm -rf node_modules", "git clean -nd",
	       "git reset --soft HEAD~1", "git restore --staged a", "git restore -S a", "git gc",
	       "git commit -m clean", "rtk git push");
	trial_release(&trial);
}

static struct judgement judge_text(const struct trial *trial, const char *text)
{
	char *json = mem_strdup(text);
	struct judgement judgement;

	for (char *at = json; (at = strchr(at, '\''));)
		*at = '"';
	judgement = trial_judge(trial, json_loads(json, 0, NULL));
	free(json);
	return judgement;
}

#define assert_result(trial, expected, text) \
	assert_int_equal(trial_result(judge_text(trial, text)), expected)
#define FILE_BY(command)                                                     \
	"{'action':{'kind':'file','op':'write','path':'/srv/x','cwd':'/srv/" \
	"app','command':'" command "'}"
#define TO_HOST(host) "{'action':{'kind':'network','port':443,'host':'" host "'}}"
#define COMMAND(command, cwd) "{'action':{'kind':'command','cwd':'" cwd "','command':'" command "'}"

static void allow_covers_the_files_of_a_trusted_executable(void **state)
{
	struct trial trial;

	(void)state;
	trial_init(&trial, "", "prefix_rule(['git', 'commit'])\n" FORBID_PUSH);
	assert_result(&trial, TRIAL_ALLOW,
		      FILE_BY("git commit") ",'evidence':{'trusted_executable':true}}");
	assert_result(&trial, TRIAL_REVIEW, FILE_BY("git commit") "}");
	assert_result(
		&trial, TRIAL_REVIEW,
		FILE_BY("git commit") ",'evidence':{'trusted_executable':true,'protected':true}}");
	assert_result(&trial, TRIAL_REVIEW,
		      FILE_BY("git status") ",'evidence':{'trusted_executable':true}}");
	assert_result(
		&trial, TRIAL_REVIEW,
		FILE_BY("git commit") ",'evidence':{'trusted_executable':true,'protected':'yes'}}");
	assert_result(
		&trial, TRIAL_REVIEW,
		FILE_BY("git commit") ",'evidence':{'trusted_executable':true,'irregular':true}}");
	assert_result(&trial, TRIAL_REVIEW,
		      FILE_BY("git commit") ",'evidence':{'trusted_executable':'yes'}}");
	assert_result(&trial, TRIAL_ROUTINE, FILE_BY("make") ",'confined':true}");
	assert_result(&trial, TRIAL_FORBID, FILE_BY("git push") "}");
	assert_true(text_ends(judge_text(&trial, FILE_BY("git push") "}").rule, "/test.rules:2"));
	trial_release(&trial);
}

static void hosts_follow_rules_and_the_configuration(void **state)
{
	struct trial trial;

	(void)state;
	trial_init(&trial,
		   "[features.network_proxy.domains]\n'*.bad.example' = 'deny'\n'ask.example' = "
		   "'allow'\n",
		   "network_rule('Good.example', 'https', 'allow')\nnetwork_rule('no.example:443', "
		   "'http', 'deny')\n"
		   "network_rule('a.bad.example', 'https', 'allow')\nnetwork_rule('ask.example', "
		   "'https', 'prompt')");
	assert_result(&trial, TRIAL_ALLOW, TO_HOST("good.example."));
	assert_result(&trial, TRIAL_REVIEW, TO_HOST("sub.good.example"));
	assert_result(&trial, TRIAL_FORBID, TO_HOST("NO.example"));
	assert_result(&trial, TRIAL_FORBID, TO_HOST("a.bad.example"));
	assert_true(judge_text(&trial, TO_HOST("ask.example")).prompted);
	assert_result(&trial, TRIAL_FORBID,
		      "{'action':{'kind':'permissions','hosts':['good.example','no.example']}}");
	trial_release(&trial);
}

static void a_denied_path_is_refused_and_never_routine(void **state)
{
	struct trial trial;

	(void)state;
	trial_init(&trial,
		   "default_permissions = 'p'\n[permissions.p]\nextends = ':workspace'\n"
		   "[permissions.p.filesystem]\n'/srv/x' = 'deny'\n'" TRIAL_CWD
		   "/docs/private' = 'deny'\n",
		   "");
	assert_result(&trial, TRIAL_FORBID, FILE_BY("make") "}");
	assert_result(&trial, TRIAL_FORBID,
		      "{'action':{'kind':'patch','cwd':'/srv','patch':'*** Add File: x/a\\n+1'}}");
	assert_result(&trial, TRIAL_REVIEW,
		      "{'action':{'kind':'patch','cwd':'/srv','patch':'*** Add File: y/a\\n+1'}}");
	EXPECT(&trial, TRIAL_REVIEW, false, "cat docs/private/a.md", "rg x docs", "cat docs/*/a.md",
	       "git diff");
	EXPECT(&trial, TRIAL_ROUTINE, false, "cat docs/a.md", "rg x src");
	assert_true(trial_judge(&trial, trial_command("rg x docs", TRIAL_CWD)).prompted);
	assert_false(trial_judge(&trial, trial_command("make", TRIAL_CWD)).prompted);
	trial_release(&trial);
}

static void web_search_decides_the_search_tool(void **state)
{
	static const struct {
		const char *toml;
		enum trial_result result;
	} cases[] = { { "web_search = 'disabled'", TRIAL_FORBID },
		      { "", TRIAL_REVIEW },
		      { "web_search = 'live'", TRIAL_ALLOW } };
	struct trial trial;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		trial_init(&trial, cases[i].toml, "");
		assert_result(&trial, cases[i].result,
			      "{'action':{'kind':'tool','name':'WebSearch','arguments':{}}}");
		assert_result(&trial, TRIAL_REVIEW,
			      "{'action':{'kind':'tool','name':'WebFetch','arguments':{}}}");
		trial_release(&trial);
	}
}

static void a_category_that_is_off_is_denied(void **state)
{
	struct trial trial;

	(void)state;
	trial_init(&trial,
		   "approval_policy = { granular = { sandbox_approval = true, rules = false, "
		   "mcp_elicitations = true } }",
		   "prefix_rule(['make'], 'prompt')");
	EXPECT(&trial, TRIAL_FORBID, true, "make", "CI=true make all");
	EXPECT(&trial, TRIAL_REVIEW, false, "cargo build");
	assert_result(&trial, TRIAL_FORBID, COMMAND("x", "/a") ",'category':'skill_approval'}");
	trial_release(&trial);
	trial_init(&trial, "approval_policy = 'never'", "prefix_rule(['make'])");
	EXPECT(&trial, TRIAL_FORBID, false, "make", "ls");
	EXPECT(&trial, TRIAL_ROUTINE, true, "cargo build");
	assert_result(&trial, TRIAL_ROUTINE, "{'action':{'kind':'terminal_input','input':''}}");
	trial_release(&trial);
}

static void an_untrusted_project_reviews_what_no_rule_allows(void **state)
{
	struct trial trial;

	(void)state;
	trial_init(&trial, "[projects.'" TRIAL_CWD "']\ntrust_level = 'untrusted'",
		   "prefix_rule(['make'])");
	EXPECT(&trial, TRIAL_REVIEW, true, "ls", "cargo build", "make && cat a");
	EXPECT(&trial, TRIAL_ALLOW, true, "make");
	assert_true(trial_judge(&trial, trial_command("ls", TRIAL_CWD)).prompted);
	assert_result(&trial, TRIAL_ROUTINE, COMMAND("ls", "/srv/other") "}");
	trial_release(&trial);
}

static void the_record_can_only_tighten(void **state)
{
	struct trial trial;

	(void)state;
	trial_init(&trial, "", "prefix_rule(['bash'])");
	assert_result(&trial, TRIAL_FORBID,
		      COMMAND("ls", "/a") ",'restriction':{'decision':'forbidden'}}");
	assert_result(&trial, TRIAL_REVIEW,
		      COMMAND("ls", "/a") ",'restriction':{'decision':'prompt'}}");
	assert_result(&trial, TRIAL_REVIEW,
		      COMMAND("ls", "/a") ",'evidence':{'irregular':'a link'}}");
	assert_result(
		&trial, TRIAL_ALLOW,
		COMMAND("bash t.sh",
			"/a") ",'evidence':{'scripts':[{'kind':'shell script','body':'make'}]}}");
	assert_result(&trial, TRIAL_REVIEW,
		      COMMAND("bash t.sh", "/a") ",'evidence':{'scripts':[{'kind':'shell "
						 "script','body':'git clean -xdff'}]}}");
	trial_release(&trial);
}

static void nothing_is_routine_in_a_home_folder(void **state)
{
	struct trial trial;

	(void)state;
	trial_init(&trial, "", "");
	assert_result(&trial, TRIAL_REVIEW, COMMAND("cat notes", "/home/dev") "}");
	assert_result(&trial, TRIAL_REVIEW, COMMAND("ls", "/") "}");
	assert_result(&trial, TRIAL_REVIEW, COMMAND("cat config", "/home/dev/.ssh") "}");
	assert_result(&trial, TRIAL_REVIEW, COMMAND("ls", "/etc") ",'workspace':['/srv/app']}");
	assert_result(&trial, TRIAL_ROUTINE,
		      COMMAND("cat ../a", "/srv/app/src") ",'workspace':['/srv/app']}");
	trial_release(&trial);
}

static enum trial_result judge_input(const struct trial *trial, const char *command,
				     const char *input)
{
	return trial_result(trial_judge(trial, json_pack("{s:{s:s,s:s,s:s}}", "action", "kind",
							 "terminal_input", "command", command,
							 "input", input)));
}

static void terminal_input_is_bounded_and_read_as_shell(void **state)
{
	char *input = mem_printf("%*s", RECORD_TERMINAL_INPUT_MAX_BYTES + 1, "y");
	struct trial trial;

	(void)state;
	trial_init(&trial, "", FORBID_PUSH "prefix_rule(['bash'])");
	assert_int_equal(judge_input(&trial, "bash", input), TRIAL_FORBID);
	assert_int_equal(judge_input(&trial, "bash", input + 1), TRIAL_REVIEW);
	assert_int_equal(judge_input(&trial, "bash", "ls\n"), TRIAL_REVIEW);
	assert_int_equal(judge_input(&trial, "bash", "git push\n"), TRIAL_FORBID);
	assert_int_equal(judge_input(&trial, "vim notes", "git push\n"), TRIAL_REVIEW);
	trial_release(&trial);
	free(input);
}

static bool is_allowed_repeated(const struct trial *trial, const char *before, const char *middle,
				const char *after, size_t count)
{
	struct buf text = BUF_INIT;
	json_t *json;

	for (size_t i = 0; i < 2 * count + 1; i++)
		buf_add_text(&text, i < count ? before : i == count ? middle : after);
	json = trial_command(buf_text(&text), TRIAL_CWD);
	json_object_set_new(json, "confined", json_true());
	buf_release(&text);
	return trial_result(trial_judge(trial, json)) != TRIAL_REVIEW;
}

static void past_a_limit_nothing_is_allowed(void **state)
{
	static const struct {
		const char *before, *middle, *after;
		size_t within, past;
	} shapes[] = {
		{ "", "echo ", "x", SCRIPT_MAX_BYTES - 5, SCRIPT_MAX_BYTES },
		{ "ls;", "ls", "", SCRIPT_MAX_PARTS - 2, SCRIPT_MAX_PARTS + 2 },
		{ "a=1;", "ls", "", SCRIPT_MAX_BINDINGS - 2, SCRIPT_MAX_BINDINGS + 2 },
		{ "( ", "ls", " )", 20, 100000 },
		{ "echo $(", "ls", ")", 20, 100000 },
		{ "${a:-", "ls", "}", 20, 100000 },
		{ "env ", "ls", "", 20, 100000 },
		{ "eval ", "ls", "", 20, 1000 },
		{ "", "echo ", "{a,b}", 10, 60 },
		{ "", "a=xx;", "a=$a$a;", 10, 60 },
		{ "for i in 1 2; do ", "ls", "; done", 5, 30 },
		{ "", "echo a > f;", "cat f f >> f;", 5, 60 },
		{ "@(", "a", ")", 20, 100000 },
	};
	struct trial trial;

	(void)state;
	trial_init(&trial, "", "");
	for (size_t i = 0; i < COUNT_OF(shapes); i++) {
		if (!is_allowed_repeated(&trial, shapes[i].before, shapes[i].middle,
					 shapes[i].after, shapes[i].within))
			fail_msg("shape %zu is refused within the limit", i);
		if (is_allowed_repeated(&trial, shapes[i].before, shapes[i].middle, shapes[i].after,
					shapes[i].past))
			fail_msg("shape %zu is allowed past the limit", i);
	}
	trial_release(&trial);
}

static void too_many_paths_are_not_routine(void **state)
{
	struct buf text = BUF_INIT;
	struct trial trial;

	(void)state;
	trial_init(&trial, "", "");
	for (buf_add_text(&text, "cat"); text.len < WORKSPACE_MAX_BYTES / 4;) {
		buf_add_text(&text, " a");
		if (text.len == 20003)
			EXPECT(&trial, TRIAL_ROUTINE, false, text.data);
	}
	EXPECT(&trial, TRIAL_REVIEW, false, text.data);
	trial_release(&trial);
	buf_release(&text);
}

static void real_commands_parse(void **state)
{
	const char *corpus = getenv("APPROVD_CORPUS");
	size_t i, failed = 0;
	json_t *lines, *line;

	(void)state;
	if (!corpus) {
		print_message("APPROVD_CORPUS does not name the folder of real commands\n");
		skip();
	}
	lines = trial_lines(corpus, "commands.jsonl");
	json_array_foreach (lines, i, line) {
		struct script script;

		script_init(&script, jsonx_get_text(line, "command"), TRIAL_CWD, NULL);
		failed += script.error != NULL;
		script_release(&script);
	}
	print_message("%zu of %zu commands do not parse\n", failed, i);
	assert_true(i > 1000 && failed * 200 <= i);
	json_decref(lines);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(plain_reads_are_routine),
		cmocka_unit_test(what_may_do_more_is_reviewed),
		cmocka_unit_test(forbidden_matches_commands_and_not_data),
		cmocka_unit_test(what_might_be_forbidden_is_reviewed_inside_too),
		cmocka_unit_test(options_or_a_path_do_not_hide_a_command),
		cmocka_unit_test(a_package_managers_subcommand_is_known_however_it_is_given),
		cmocka_unit_test(allow_needs_every_part_and_nothing_that_changes_it),
		cmocka_unit_test(a_rule_that_spells_out_a_wrapped_command_covers_it),
		cmocka_unit_test(destructive_commands_are_reviewed_inside),
		cmocka_unit_test(allow_covers_the_files_of_a_trusted_executable),
		cmocka_unit_test(hosts_follow_rules_and_the_configuration),
		cmocka_unit_test(a_denied_path_is_refused_and_never_routine),
		cmocka_unit_test(web_search_decides_the_search_tool),
		cmocka_unit_test(a_category_that_is_off_is_denied),
		cmocka_unit_test(an_untrusted_project_reviews_what_no_rule_allows),
		cmocka_unit_test(the_record_can_only_tighten),
		cmocka_unit_test(nothing_is_routine_in_a_home_folder),
		cmocka_unit_test(terminal_input_is_bounded_and_read_as_shell),
		cmocka_unit_test(past_a_limit_nothing_is_allowed),
		cmocka_unit_test(too_many_paths_are_not_routine),
		cmocka_unit_test(real_commands_parse),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
