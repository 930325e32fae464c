#include "sandbox/inspector/evidence/git_runner.h"

#include "sandbox/plan/entries.h"
#include "tests/unit/unit.h"

#include <netinet/in.h>

/* A folder in which git is bash, which tries whatever it is told to. Its "app" is writable. */
struct site {
	char *folder, *app;
	struct plan *plan;
	struct git_runner *runner;
};

static int set_up(void **state)
{
	struct site *site = *state = mem_alloc(sizeof(*site));

	site->folder = mkdtemp(mem_strdup("/tmp/approvd-git-XXXXXX"));
	site->app = path_resolve(site->folder, "app");
	site->plan = mem_alloc(sizeof(*site->plan));
	entries_put(site->plan, "/", 0, PLAN_READ, ORIGIN_SYSTEM);
	entries_put(site->plan, site->app, 0, PLAN_WRITE, ORIGIN_SYSTEM);
	site->runner = git_runner_new(site->plan, site->folder);
	if (chdir(site->folder) < 0 || mkdir("app", 0700) < 0 || symlink("/bin/bash", "git") < 0)
		return -1;
	return path_replace_file("./kept", "kept\n", ERROR_IGNORED);
}

static int tear_down(void **state)
{
	struct site *site = *state;

	git_runner_free(site->runner);
	plan_free(site->plan);
	path_remove_tree(site->folder);
	free(site->folder);
	free(site->app);
	free(site);
	return chdir("/");
}

/* expected is the start of its output, or of the error. */
static void expect(struct git_runner *runner, const char *code, int64_t ms, const char *expected)
{
	struct git_run run;

	git_run_init(&run, runner, (char *[]){ "-c", (char *)code, NULL }, NULL,
		     clock_steady_ms() + ms);
	const char *got = git_run_wait(&run) == 0 ? buf_text(&run.output) : run.err.text;
	if (!text_starts(got, expected))
		fail_msg("%s: %.300s %s", code, got, buf_text(&run.errors));
	git_run_release(&run);
}

enum { AMPLE_MS = 60000 };

static void it_can_read_and_nothing_else(void **state)
{
	static const char *const refused[] = {
		"exec /bin/true", "exec ./git -c :", "/bin/true; exit", "(:); exit",
		": > made",       ": > kept",        "echo x >> kept",  "echo x 1<> kept",
		": > app/new",    "kill -0 $PPID",
	};
	struct site *site = *state;
	struct buf kept = BUF_INIT;

	expect(site->runner, "read -r line < kept; echo $line", AMPLE_MS, "kept");
	for (size_t i = 0; i < COUNT_OF(refused); i++)
		expect(site->runner, refused[i], AMPLE_MS, "git ");
	assert_int_equal(buf_read_file(&kept, "kept", 100, ERROR_IGNORED), 0);
	assert_string_equal(kept.data, "kept\n");
	assert_int_equal(access("made", F_OK), -1);
	buf_release(&kept);
}

static void it_reaches_no_server(void **state)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int server = socket(AF_INET, SOCK_STREAM, 0);

	assert_int_equal(bind(server, (struct sockaddr *)&address, sizeof(address)), 0);
	assert_int_equal(listen(server, 1), 0);
	assert_int_equal(
		getsockname(server, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }),
		0);
	char *code = mem_printf(": < /dev/tcp/127.0.0.1/%d", ntohs(address.sin_port));
	expect(((struct site *)*state)->runner, code, AMPLE_MS, "git failed with status 1");
	assert_int_equal(poll(&(struct pollfd){ server, POLLIN, 0 }, 1, 0), 0);
	close(server);
	free(code);
}

static void one_that_hangs_or_says_too_much_fails_and_the_next_works(void **state)
{
	struct site *site = *state;

	assert_int_equal(mkfifo("pipe", 0600), 0);
	expect(site->runner, "read line < pipe", 100, "git did not answer in time");
	expect(site->runner, ":", 0, "git did not answer in time");
	expect(site->runner, "printf -v a %1000000s; while :; do echo \"$a\"; done", AMPLE_MS,
	       "git's answer is longer than 64 MiB");
	expect(site->runner, "echo next", AMPLE_MS, "next");
}

static void expect_on_path(const struct site *site, const char *folders, const char *expected)
{
	struct git_runner *runner = git_runner_new(site->plan, folders);

	expect(runner, "echo ran", AMPLE_MS, expected);
	git_runner_free(runner);
}

static void a_git_that_the_sandbox_could_replace_is_passed_over(void **state)
{
	struct site *site = *state;
	char *linked = path_resolve(site->folder, "linked");
	char *all = mem_printf("%s:%s:%s", site->app, linked, site->folder);

	assert_int_equal(symlink("/bin/true", "app/git"), 0);
	assert_int_equal(symlink("app", "linked"), 0);
	expect_on_path(site, site->app, "no git is on the PATH");
	expect_on_path(site, linked, "no git is on the PATH");
	expect_on_path(site, ".", "no git is on the PATH");
	expect_on_path(site, all, "ran");
	free(linked);
	free(all);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(it_can_read_and_nothing_else, set_up, tear_down),
		cmocka_unit_test_setup_teardown(it_reaches_no_server, set_up, tear_down),
		cmocka_unit_test_setup_teardown(
			one_that_hangs_or_says_too_much_fails_and_the_next_works, set_up,
			tear_down),
		cmocka_unit_test_setup_teardown(a_git_that_the_sandbox_could_replace_is_passed_over,
						set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
