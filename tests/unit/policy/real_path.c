#include "policy/base/real_path.h"

#include "tests/unit/unit.h"

#include <linux/openat2.h>
#include <sys/syscall.h>

static char top[] = "/tmp/real-path-XXXXXX";
static int root;

static const char *const links[][2] = {
	{ "up", ".." },         { "a/up", "../.." }, { "abs", "/a/b" }, { "a/b/back", "../file" },
	{ "dangling", "gone" }, { "loop", "loop" },  { "a/root", "/" }, { "chain", "abs/back" },
};

static int make_tree(void **state)
{
	(void)state;
	root = mkdtemp(top) ? open(top, O_PATH | O_DIRECTORY) : -1;
	if (mkdirat(root, "a", 0700) < 0 || mkdirat(root, "a/b", 0700) < 0 ||
	    mknodat(root, "a/file", S_IFREG | 0600, 0) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(links); i++)
		if (symlinkat(links[i][1], root, links[i][0]) < 0)
			return -1;
	return 0;
}

static int remove_tree(void **state)
{
	(void)state;
	path_remove_tree(top);
	return close(root);
}

static ino_t inode_of(int fd)
{
	struct stat status = { 0 };

	if (fd >= 0 && fstat(fd, &status) == 0)
		close(fd);
	return status.st_ino;
}

static void assert_leads_to(const char *path, bool follow, const char *expected)
{
	char *real = real_path_in_root(root, path, follow);

	assert_string_equal(real ? real : "nowhere", expected);
	free(real);
}

static void in_a_root_every_path_leads_where_the_kernel_takes_it(void **state)
{
	static const char *const names[] = { "a",     "a",    "b",    "file",    "..",
					     ".",     "up",   "abs",  "back",    "root",
					     "chain", "loop", "gone", "dangling" };
	unsigned seed = 1, found = 0;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		bool follow = round % 2;
		struct open_how how = { .flags = follow ? O_PATH : O_PATH | O_NOFOLLOW,
					.resolve = RESOLVE_IN_ROOT };
		struct buf path = BUF_INIT;
		char *real;
		int fd;

		for (int parts = 1 + rand_r(&seed) % 5; parts > 0; parts--)
			buf_printf(&path, "/%s", names[(size_t)rand_r(&seed) % COUNT_OF(names)]);
		do
			fd = (int)syscall(SYS_openat2, root, path.data, &how, sizeof(how));
		while (fd < 0 && errno == EAGAIN);
		found += fd >= 0;
		real = real_path_in_root(root, path.data, follow);
		if (inode_of(fd) != inode_of(real ? path_open(root, real) : -1))
			fail_msg("%s gave %s", path.data, real ? real : "nothing");
		free(real);
		buf_release(&path);
	}
	assert_true(found > 2000);
}

static void in_a_root_only_the_last_part_may_be_missing(void **state)
{
	(void)state;
	assert_leads_to("/abs/new/", true, "/a/b/new");
	assert_leads_to("/dangling", true, "/gone");
	assert_leads_to("/dangling", false, "/dangling");
	assert_leads_to("/a/up/up/../new", true, "/new");
	assert_leads_to("/gone/new", true, "nowhere");
	assert_leads_to("/gone/../a", true, "nowhere");
	assert_leads_to("/a/file/new", true, "nowhere");
	assert_leads_to("/loop", true, "nowhere");
}

static void in_a_root_no_path_leads_through_a_link_of_proc(void **state)
{
	char *through = mem_printf("/proc/%d/root/tmp", getpid());
	int host = open("/", O_PATH);

	(void)state;
	assert_null(real_path_in_root(host, through, true));
	free(through);
	close(host);
}

static void on_the_host_missing_parts_are_text_and_links_are_listed(void **state)
{
	char *base = realpath(top, NULL);
	size_t len = strlen(base);
	struct real_path real;

	(void)state;
	real_path_init(&real, base, "dangling/x/../../a/b/back");
	assert_string_equal(real.path + len, "/a/file");
	assert_int_equal(real.type, S_IFREG);
	assert_int_equal(real.links.count, 2);
	assert_string_equal(real.links.items[1] + len, "/a/b/back");
	real_path_release(&real);
	real_path_init(&real, base, "dangling/x");
	assert_string_equal(real.path + len, "/gone/x");
	assert_int_equal(real.type, 0);
	real_path_release(&real);
	real_path_init(&real, base, "loop");
	assert_int_equal(real.type, S_IFLNK);
	real_path_release(&real);
	free(base);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(in_a_root_every_path_leads_where_the_kernel_takes_it),
		cmocka_unit_test(in_a_root_only_the_last_part_may_be_missing),
		cmocka_unit_test(in_a_root_no_path_leads_through_a_link_of_proc),
		cmocka_unit_test(on_the_host_missing_parts_are_text_and_links_are_listed),
	};

	return cmocka_run_group_tests(tests, make_tree, remove_tree);
}
