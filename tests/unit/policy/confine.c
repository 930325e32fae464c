#include "policy/base/confine.h"
#include "policy/base/landlock.h"
#include "tests/unit/unit.h"

#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

static char folder[] = "/tmp/approvd-confine-XXXXXX";
static char *file;
static pid_t parent;

static void *idle(void *arg)
{
	return arg;
}

static bool starts_thread(void)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, idle, NULL) == 0 && pthread_join(thread, NULL) == 0;
}

static bool reads_named(void)
{
	return open(file, O_RDONLY) >= 0;
}

static bool reads_other(void)
{
	return open("/etc/passwd", O_RDONLY) >= 0;
}

static bool writes_named(void)
{
	return open(file, O_WRONLY) >= 0;
}

static bool truncates_named(void)
{
	return open(file, O_RDONLY | O_TRUNC) >= 0 || truncate(file, 0) == 0;
}

static bool writes_other(void)
{
	return open("/dev/null", O_WRONLY) >= 0;
}

static bool makes_socket(void)
{
	return socket(AF_INET, SOCK_STREAM, 0) >= 0;
}

static bool executes(void)
{
	execl("/nonexistent", "nonexistent", NULL);
	return errno != EPERM;
}

static bool signals(void)
{
	return kill(parent, 0) == 0 || syscall(SYS_tgkill, parent, parent, 0) == 0;
}

static bool reads_memory(void)
{
	struct iovec part = { &parent, sizeof(parent) };

	return process_vm_readv(parent, &part, 1, &part, 1, 0) >= 0;
}

static bool becomes_dumpable(void)
{
	return prctl(PR_SET_DUMPABLE, 1) == 0;
}

/* Runs the attempt in a child, which is confined unless confinement is NULL. */
static bool can(const struct confinement *confinement, bool (*attempt)(void))
{
	struct error err;
	int status;
	pid_t child = fork();

	if (child == 0)
		_exit(confinement && confine(confinement, &err) < 0 ? 2 : attempt());
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFEXITED(status) && WEXITSTATUS(status) < 2);
	return WEXITSTATUS(status);
}

static void an_empty_confinement_allows_threads_and_nothing_else(void **state)
{
	bool (*const attempts[])(void) = { reads_named, writes_named, truncates_named, makes_socket,
					   executes,    signals,      becomes_dumpable };
	const struct confinement nothing = { 0 };

	(void)state;
	assert_true(can(&nothing, starts_thread));
	for (size_t i = 0; i < COUNT_OF(attempts); i++) {
		assert_true(can(NULL, attempts[i]));
		assert_false(can(&nothing, attempts[i]));
	}
	assert_false(can(&nothing, reads_memory));
}

static void each_need_allows_only_itself(void **state)
{
	const struct strlist paths = { (char *[]){ folder, NULL }, 1, 0 };
	const struct confinement reader = { .readable = paths }, writer = { .writable = paths };

	(void)state;
	assert_true(can(&reader, reads_named));
	assert_false(can(&reader, writes_named) || can(&reader, truncates_named));
	assert_true(can(&writer, writes_named));
	assert_false(can(&writer, makes_socket) || can(&writer, executes) || can(&writer, signals));
	assert_true(can(&(struct confinement){ .network = true }, makes_socket));
	if (!landlock_abi())
		skip();
	assert_false(can(&reader, reads_other) || can(&writer, reads_other));
	assert_false(can(&writer, writes_other));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_empty_confinement_allows_threads_and_nothing_else),
		cmocka_unit_test(each_need_allows_only_itself),
	};
	int failed;

	parent = getpid();
	file = mem_printf("%s/file", (char *)mem_checked(mkdtemp(folder)));
	close(creat(file, 0600));
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	unlink(file);
	rmdir(folder);
	free(file);
	return failed;
}
