#include "policy/base/confine.h"
#include "policy/base/landlock.h"
#include "tests/unit/unit.h"

#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <termios.h>

static char folder[] = "/tmp/approvd-confine-XXXXXX";
static char *file;
static pid_t parent;
static int terminal;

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

static bool sets_terminal_modes(void)
{
	struct termios modes;
	struct winsize size;

	return tcgetattr(terminal, &modes) == 0 && tcsetattr(terminal, TCSAFLUSH, &modes) == 0 &&
	       ioctl(terminal, TIOCGWINSZ, &size) == 0 && ioctl(terminal, TIOCSWINSZ, &size) == 0;
}

static bool unlocks_terminal(void)
{
	return unlockpt(terminal) == 0;
}

static bool replaces_named(void)
{
	return fchmod(open(file, O_RDONLY), 0600) == 0 && rename(file, file) == 0;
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

static void terminals_allow_their_modes_and_nothing_else(void **state)
{
	const struct confinement asker = { .terminals = true };

	(void)state;
	terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
	assert_true(can(&asker, sets_terminal_modes) && can(NULL, unlocks_terminal));
	assert_false(can(&(struct confinement){ 0 }, sets_terminal_modes));
	assert_false(can(&asker, unlocks_terminal) || can(&asker, reads_named));
	assert_false(can(&asker, makes_socket) || can(&asker, executes) || can(&asker, signals));
	close(terminal);
}

static void only_a_process_that_reads_nothing_else_replaces_files(void **state)
{
	const struct strlist paths = { (char *[]){ folder, NULL }, 1, 0 };
	struct confinement writer = { .writable = paths };

	(void)state;
	assert_false(can(&writer, replaces_named));
	writer.replaces_files = true;
	assert_true(can(&writer, replaces_named));
	assert_false(can(&writer, makes_socket) || can(&writer, executes) || can(&writer, signals));
	writer.readable = paths;
	assert_false(can(&writer, replaces_named));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_empty_confinement_allows_threads_and_nothing_else),
		cmocka_unit_test(each_need_allows_only_itself),
		cmocka_unit_test(terminals_allow_their_modes_and_nothing_else),
		cmocka_unit_test(only_a_process_that_reads_nothing_else_replaces_files),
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
