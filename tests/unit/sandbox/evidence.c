#include "sandbox/inspector/evidence/evidence.h"

#include "sandbox/plan/entries.h"
#include "tests/unit/unit.h"

#include <spawn.h>

/* A home with a workspace, app, which is writable but for .git; the folder "closed" is closed. */
struct site {
	char home[64];
	char *app, *search_path;
	struct plan *plan;
	struct evidence_view view;
};

static void put(struct site *site, const char *name, enum plan_access access)
{
	char *path = path_resolve(site->home, name);

	entries_put(site->plan, path, 0, access, ORIGIN_SYSTEM);
	free(path);
}

static void sh(const char *script)
{
	char *argv[] = { "sh", "-ec", (char *)script, NULL };
	int status;
	pid_t pid;

	assert_int_equal(posix_spawnp(&pid, "sh", NULL, NULL, argv, environ), 0);
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_int_equal(status, 0);
}

static int set_up(void **state)
{
	struct site *site = *state = mem_alloc(sizeof(*site));

	text_copy(site->home, sizeof(site->home), "/tmp/approvd-evidence-XXXXXX");
	if (!mkdtemp(site->home) || setenv("HOME", site->home, 1) < 0 ||
	    unsetenv("XDG_CONFIG_HOME") < 0 || chdir(site->home) < 0)
		return -1;
	sh("printf '[user]\\nname=T\\nemail=t@example.com\\n' > .gitconfig; mkdir closed app; echo "
	   "HIDDEN > closed/s.sh; git init -qb main app");
	site->app = path_resolve(site->home, "app");
	site->search_path = mem_printf("%s/bin:/usr/bin:/bin", site->app);
	site->plan = mem_alloc(sizeof(*site->plan));
	put(site, "/", PLAN_READ);
	put(site, "closed", PLAN_CLOSED);
	put(site, "app", PLAN_WRITE);
	put(site, "app/.git", PLAN_PROTECTED);
	put(site, "app/closed", PLAN_CLOSED);
	site->view = (struct evidence_view){ .plan = site->plan, .search_path = site->search_path };
	return chdir(site->app);
}

static int tear_down(void **state)
{
	struct site *site = *state;
	char *script = mem_printf("rm -r %s", site->home);

	assert_int_equal(chdir("/"), 0);
	sh(script);
	free(script);
	free(site->search_path);
	free(site->app);
	plan_free(site->plan);
	free(site);
	return 0;
}

/* In expected, ' stands for ", and a leading ! means that the text must be absent. */
static void expect_of(const struct site *site, struct action action, const char *executable,
		      const char *expected)
{
	char *wanted = mem_strdup(expected + (*expected == '!'));
	struct buf text = BUF_INIT;
	struct inspection inspection;
	json_t *evidence;

	action.cwd = site->app;
	evidence_gather(&inspection, &action, executable, PLACE_CONFINED, &site->view);
	evidence = inspection_to_evidence(&inspection, NULL);
	inspection_release(&inspection);
	jsonx_dump(&text, evidence);
	for (char *at = wanted; (at = strchr(at, '\''));)
		*at = '"';
	if (!strstr(buf_text(&text), wanted) != (*expected == '!'))
		fail_msg("%s: expected %s in %.3000s", action.shell, expected, buf_text(&text));
	buf_release(&text);
	json_decref(evidence);
	free(wanted);
}

static void expect(void **state, const char *command, const char *expected)
{
	expect_of(*state, (struct action){ .shell = command }, NULL, expected);
}

static void scripts_are_shown_with_what_they_start(void **state)
{
	sh("echo 'python3 tool.py' > t.sh; echo 'import os' > tool.py; printf '#!/bin/sh\\nls\\n' "
	   "> run; chmod +x run;"
	   "echo 'all: ; touch ran' > Makefile; echo '{\"scripts\":{\"pretest\":\"sh "
	   "t.sh\",\"test\":\"jest\",\"x\":\"other\"}}' > package.json");
	expect(state, "bash t.sh", "'kind':'shell script'");
	expect(state, "sh < t.sh", "'body':'import os");
	expect(state, "timeout 5 ./run", "'body':'#!/bin/sh");
	expect(state, "make -j2 all", "touch ran");
	expect(state, "npm test", "'body':'jest'");
	expect(state, "pnpm run test", "import os");
	expect(state, "npm test", "!other");
	expect(state, "cat t.sh", "!scripts");
}

static void hooks_are_found_and_nothing_is_run(void **state)
{
	sh("echo 'touch ran' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit; git config "
	   "core.fsmonitor 'touch ran'");
	expect(state, "git commit -m a", "'body':'touch ran");
	expect(state, "git push", "!git hook");
	expect(state, "git reset --hard", "uncommitted");
	sh("mkdir -p .husky/_; echo stub > .husky/_/pre-push; chmod +x .husky/_/*; echo 'make "
	   "lint' > .husky/pre-push; git config core.hooksPath .husky/_");
	expect(state, "git push", "make lint");
	assert_int_equal(access("ran", F_OK), -1);
}

static void nothing_comes_from_a_closed_path(void **state)
{
	sh("ln -s ../closed/s.sh link.sh; echo A=HIDDEN > .env; mkfifo pipe.sh; mkdir closed; "
	   "touch closed/HIDDEN");
	expect(state,
	       "sh ../closed/s.sh; sh link.sh; sh ~/closed/s.sh; . ./.env; sh pipe.sh; sh "
	       "/dev/zero",
	       "!HIDDEN");
	expect(state, "sh /proc/self/environ", "!scripts");
	expect(state, "rm -rf closed closed/*", "!HIDDEN");
	expect(state, "rm -rf .", "'incomplete':true");
}

static int recheck(const struct site *site, const struct action *action,
		   const struct inspection *before)
{
	struct inspection now;
	struct error err;
	int rc;

	evidence_gather(&now, action, NULL, PLACE_CONFINED, &site->view);
	rc = inspection_compare(before, &now, &err);
	inspection_release(&now);
	return rc;
}

static void a_change_anywhere_in_a_script_is_noticed(void **state)
{
	const struct site *site = *state;
	struct action action = { .shell = "sh big.sh", .cwd = site->app };
	struct inspection before;

	sh("for i in $(seq 20); do echo : > s$i.sh; echo \"sh s$i.sh\"; done > big.sh; seq 9000 | "
	   "sed 's/^/: /' >> big.sh");
	expect(state, action.shell, "'cut':true");
	for (const char *const *edit =
		     (const char *const[]){ "echo ls >> big.sh", "echo ls >> s20.sh", "rm big.sh",
					    NULL };
	     *edit; edit++) {
		evidence_gather(&before, &action, NULL, PLACE_CONFINED, &site->view);
		assert_true(json_array_size(json_object_get(before.details, "scripts")) <=
			    SCRIPTS_MAX_LISTED + 1);
		assert_int_equal(recheck(site, &action, &before), 0);
		sh(*edit);
		assert_int_equal(recheck(site, &action, &before), -1);
		inspection_release(&before);
	}
}

static void a_delete_is_measured(void **state)
{
	sh("mkdir -p ../data/sub; printf 123 > ../data/a; printf 4567 > ../data/sub/b; ln -s "
	   "../data link");
	expect(state, "rm -rf ~/data", "'files':2,'folders':2,'bytes':7,'names':['a','sub']");
	expect(state, "rm -r link/", "'bytes':7");
	expect(state, "rm link", "'files':1,'folders':0,'bytes':0");
	expect(state, "cd .. && rm data/[a]", "'bytes':3");
	expect(state, "rm -rf ../app", "'has_repository':true");
}

static void a_delete_past_its_limits_says_so(void **state)
{
	sh("git read-tree --empty; mkdir many; cd many; seq 9990 | xargs touch");
	expect(state, "grep -r x many", "!irregular");
	sh("cd many; touch $(seq 9991 9999)");
	expect(state, "rm -r many", "!incomplete");
	expect(state, "rm many/1?", "!more_paths");
	expect(state, "rm many/1? many/2", "'more_paths':1");
	sh("touch many/last");
	expect(state, "rm -r many", "'incomplete':true");
	expect(state, "grep -r x many", "too many files");
}

static bool is_repeatable(void **state, const char *command)
{
	const struct site *site = *state;
	struct action action = { .shell = command, .cwd = site->app };
	struct inspection before;
	int rc;

	evidence_gather(&before, &action, NULL, PLACE_CONFINED, &site->view);
	rc = recheck(site, &action, &before);
	inspection_release(&before);
	return rc == 0;
}

static void scripts_past_their_limits_are_never_taken_as_seen(void **state)
{
	sh("for i in $(seq 257); do echo : > s$i; done; for i in 1 2 3 4 5 6; do echo \"sh d$((i + "
	   "1))\" > d$i; done;"
	   "head -c 16384 /dev/zero | tr '\\0' '#' > full; truncate -s 1G huge");
	assert_true(is_repeatable(state, "eval 'sh s'{1..256}';'"));
	assert_false(is_repeatable(state, "eval 'sh s'{1..257}';'"));
	expect(state, "sh d1", "/d5'");
	expect(state, "sh d1", "!/d6'");
	expect(state, "sh full", "!cut");
	sh("echo >> full");
	expect(state, "sh full", "'cut':true");
	expect(state, "sh huge", "'kind':'program'");
}

static void the_repository_is_described(void **state)
{
	sh("mkdir src; echo 1 | tee a src/b src/c > /dev/null; git add .; git commit -qm a; git "
	   "remote add origin https://me:HIDDEN@git.example/a");
	expect(state, "git push", "'branch':'main','remotes':{'origin':'https://git.example/a'}");
	expect(state, "git reset --hard", "'uncommitted':{}");
	sh("echo 22 > src/b; rm a; touch src/new");
	for (int version = 2; version <= 4; version += 2) {
		expect(state, "git reset --hard", "'modified':{'count':1,'names':['src/b']}");
		expect(state, "git checkout .", "'deleted':{'count':1,'names':['a']}");
		expect(state, "git clean -fd",
		       "'untracked_or_ignored':{'count':1,'names':['src/new']}");
		sh("git update-index --index-version 4");
	}
	sh("git add src/new; git worktree add -qb side ../side");
	expect(state, "git stash drop", "'staged':true");
	expect(state, "git -C ../side push", "'branch':'side','remotes':{'origin'");
	sh("truncate -s 100 .git/index");
	expect(state, "git reset --hard", "'incomplete':true");
}

static void what_the_text_hides_is_irregular(void **state)
{
	sh("mkdir src certs bin; touch src/a.c certs/tls.key; ln -s src/a.c inside; ln -s "
	   "../closed/s.sh out.md; ln -s ../new dangling;"
	   "ln -s ../../closed src/up; cp /bin/true bin/wc; git init -q nested; git -C nested "
	   "config core.fsmonitor ./x");
	expect(state, "cat inside src/*.c; git status; make out.md > log", "!irregular");
	expect(state, "cat out.md", "irregular");
	expect(state, "head *.md", "irregular");
	expect(state, "false && cd certs; cat out.md", "irregular");
	expect(state, "cat src/up/../.gitconfig", "irregular");
	expect(state, "make > dangling", "irregular");
	expect(state, "grep -r BEGIN certs", "irregular");
	expect(state, "rg BEGIN certs", "irregular");
	expect(state, "rg BEGIN src; rg -g '*.c' BEGIN certs", "!irregular");
	expect(state, "wc src/a.c", "irregular");
	expect(state, "git -C nested status", "irregular");
	expect(state, "grep -r --include='*.md' x .", "!irregular");
	expect(state, "grep -R --include='*.md' x .", "irregular");
	sh("touch a.h");
	expect(state, "grep /etc/passwd *.h", "!irregular");
	sh("touch ./-e.h");
	expect(state, "grep /etc/passwd *.h", "taken for an option");
}

static void git_is_irregular_where_the_sandbox_can_give_it_a_program(void **state)
{
	static const char *const plants[][2] = {
		{ "git init -q d; git -C d commit -qm a --allow-empty; git add d 2> /dev/null",
		  "git rm -qf --cached d; rm -r d/.git" },
		{ "git config core.hooksPath d; touch d/post-index-change",
		  "rm d/post-index-change" },
		{ "git config include.path ../team.cfg", "git config --unset include.path" },
		{ "git config diff.x.textconv 'sh d/show'; touch d/show",
		  "git config --unset diff.x.textconv" },
		{ "git init -q ../other; echo 'gitdir: ../../other/.git' > d/.git", "rm d/.git" },
		{ "mkdir d/objects d/refs; ln -s refs/heads/main d/HEAD", "rm d/HEAD" },
	};

	sh("git commit -qm a --allow-empty; git worktree add -q side; git config core.pager less; "
	   "mkdir d");
	expect(state, "git -C side status", "!irregular");
	for (size_t i = 0; i < COUNT_OF(plants); i++) {
		sh(plants[i][0]);
		expect(state, i < 4 ? "git status" : "git -C d log", "a program for git");
		sh(plants[i][1]);
		expect(state, "git status; git -C d log", "!irregular");
	}
}

static void only_the_launchers_program_is_trusted(void **state)
{
	const struct site *site = *state;
	char *git = realpath("/usr/bin/git", NULL), *own = path_resolve(site->app, "bin/git");
	char *data = path_resolve(site->app, ".git"),
	     *hook = path_resolve(site->app, ".git/hooks/x");
	struct action action = {
		.kind = ACTION_FILE, .op = FILE_WRITE, .shell = "git add a", .path = data
	};

	expect_of(site, action, git, "'trusted_executable':true");
	expect_of(site, action, "/usr/bin/env", "!trusted");
	expect_of(site, action, NULL, "!trusted");
	expect_of(site, action, git, "!protected");
	sh("mkdir bin; cp /bin/true bin/git");
	expect_of(site, action, own, "!trusted");
	action.path = hook;
	expect_of(site, action, git, "'protected':true");
	free(hook);
	free(data);
	free(own);
	free(git);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(scripts_are_shown_with_what_they_start, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(hooks_are_found_and_nothing_is_run, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(nothing_comes_from_a_closed_path, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(a_change_anywhere_in_a_script_is_noticed, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(a_delete_is_measured, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_delete_past_its_limits_says_so, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(scripts_past_their_limits_are_never_taken_as_seen,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(the_repository_is_described, set_up, tear_down),
		cmocka_unit_test_setup_teardown(what_the_text_hides_is_irregular, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(
			git_is_irregular_where_the_sandbox_can_give_it_a_program, set_up,
			tear_down),
		cmocka_unit_test_setup_teardown(only_the_launchers_program_is_trusted, set_up,
						tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
