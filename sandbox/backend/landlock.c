#include "sandbox/backend/landlock.h"

#include "policy/base/path.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Newer than the headers that we build with. */
enum {
	ACCESS_REFER = 1 << 13,
	ACCESS_TRUNCATE = 1 << 14,
	ACCESS_RESOLVE_UNIX = 1 << 16,
	SCOPE_ABSTRACT_SOCKETS = 1 << 0,
	SCOPE_SIGNALS = 1 << 1,
};

enum {
	ACCESS_FILE = LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_TRUNCATE,
	ACCESS_FOLDER = LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |
			LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_DIR |
			LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SOCK |
			LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_BLOCK |
			LANDLOCK_ACCESS_FS_MAKE_SYM | ACCESS_REFER,
};

struct ruleset {
	uint64_t files;
	uint64_t network;
	uint64_t scopes;
};

int landlock_abi(void)
{
	long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);

	return abi < 0 ? 0 : (int)abi;
}

static struct ruleset ruleset_for(const struct init_options *options)
{
	struct ruleset handled = { 0 };
	int abi = options->landlock_abi;

	if (abi >= LANDLOCK_ABI_SCOPES && options->own_pids)
		handled.scopes |= SCOPE_SIGNALS;
	if (options->escalated || abi < LANDLOCK_ABI_REFER)
		return handled;
	handled.files = LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_FOLDER;
	if (abi >= LANDLOCK_ABI_TRUNCATE)
		handled.files |= ACCESS_TRUNCATE;
	if (abi >= LANDLOCK_ABI_SCOPES)
		handled.scopes |= SCOPE_ABSTRACT_SOCKETS;
	if (abi >= LANDLOCK_ABI_SOCKETS)
		handled.files |= ACCESS_RESOLVE_UNIX;
	return handled;
}

/* A rule that cannot be added grants nothing, so a failure here only tightens. */
static void allow(int ruleset, int fd, uint64_t access)
{
	struct landlock_path_beneath_attr rule = { .allowed_access = access, .parent_fd = fd };
	struct stat status;

	if (fstat(fd, &status) == 0 && !S_ISDIR(status.st_mode))
		rule.allowed_access &= ~(uint64_t)ACCESS_FOLDER;
	syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

static void allow_paths(int ruleset, const struct strlist *paths, uint64_t access)
{
	for (size_t i = 0; i < paths->count; i++) {
		int fd = path_open(AT_FDCWD, paths->items[i]);

		if (fd >= 0) {
			allow(ruleset, fd, access);
			close(fd);
		}
	}
}

int landlock_apply(const struct init_setup *setup, struct error *err)
{
	struct ruleset handled = ruleset_for(&setup->options);
	int ruleset;

	if (!handled.files && !handled.scopes)
		return 0;
	ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);
	if (ruleset < 0)
		return error_errno(err, "cannot make a Landlock ruleset");
	allow_paths(ruleset, &setup->lists[SETUP_WRITABLE],
		    handled.files & (ACCESS_FILE | ACCESS_FOLDER));
	allow_paths(ruleset, &setup->lists[SETUP_SOCKETS], handled.files & ACCESS_RESOLVE_UNIX);
	/* So that "> /dev/stdout" works when that is a file outside. */
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if ((fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
			allow(ruleset, fd, handled.files & ACCESS_FILE);
	if (syscall(SYS_landlock_restrict_self, ruleset, 0) < 0)
		return error_errno(err, "cannot apply Landlock");
	return close(ruleset);
}
