#include "sandbox/backend/trap.h"

#include <sys/syscall.h>

/* Linux 6.6 added it, under this number on every architecture that approvd runs on. */
enum { NUMBER_FCHMODAT2 = 452 };

/* A change that is missing here is not a hole: it meets the read-only mount, unreviewed. */
static const struct trap_format calls[] = {
	{ SYS_openat, CALL_OPEN, { ARG_FOLDER, ARG_PATH, ARG_FLAGS, ARG_MODE }, 0 },
	{ SYS_openat2, CALL_OPEN, { ARG_FOLDER, ARG_PATH, ARG_HOW }, 0 },
	{ SYS_mkdirat, CALL_MKDIR, { ARG_FOLDER, ARG_PATH, ARG_MODE }, 0 },
	{ SYS_mknodat, CALL_MKNOD, { ARG_FOLDER, ARG_PATH, ARG_MODE }, 0 },
	{ SYS_symlinkat, CALL_SYMLINK, { ARG_TEXT, ARG_FOLDER, ARG_PATH }, 0 },
	{ SYS_linkat, CALL_LINK, { ARG_FOLDER, ARG_PATH, ARG_FOLDER, ARG_PATH, ARG_FLAGS }, 0 },
	{ SYS_renameat2,
	  CALL_RENAME,
	  { ARG_FOLDER, ARG_PATH, ARG_FOLDER, ARG_PATH, ARG_FLAGS },
	  0 },
	{ SYS_unlinkat, CALL_UNLINK, { ARG_FOLDER, ARG_PATH, ARG_FLAGS }, 0 },
	{ SYS_truncate, CALL_TRUNCATE, { ARG_PATH, ARG_NUMBER }, 0 },
	{ SYS_ftruncate, CALL_TRUNCATE, { ARG_FD, ARG_NUMBER }, 0 },
	{ SYS_fchmod, CALL_CHMOD, { ARG_FD, ARG_MODE }, 0 },
	{ SYS_fchmodat, CALL_CHMOD, { ARG_FOLDER, ARG_PATH, ARG_MODE }, 0 },
	{ NUMBER_FCHMODAT2, CALL_CHMOD, { ARG_FOLDER, ARG_PATH, ARG_MODE, ARG_FLAGS }, 0 },
	{ SYS_fchown, CALL_CHOWN, { ARG_FD, ARG_NUMBER, ARG_NUMBER }, 0 },
	{ SYS_fchownat,
	  CALL_CHOWN,
	  { ARG_FOLDER, ARG_PATH, ARG_NUMBER, ARG_NUMBER, ARG_FLAGS },
	  0 },
	{ SYS_utimensat, CALL_UTIMES, { ARG_FOLDER, ARG_PATH, ARG_TIMES, ARG_FLAGS }, 0 },
	{ SYS_setxattr,
	  CALL_SETXATTR,
	  { ARG_PATH, ARG_TEXT, ARG_BYTES, ARG_LENGTH, ARG_NUMBER },
	  0 },
	{ SYS_lsetxattr,
	  CALL_SETXATTR,
	  { ARG_PATH, ARG_TEXT, ARG_BYTES, ARG_LENGTH, ARG_NUMBER },
	  AT_SYMLINK_NOFOLLOW },
	{ SYS_fsetxattr,
	  CALL_SETXATTR,
	  { ARG_FD, ARG_TEXT, ARG_BYTES, ARG_LENGTH, ARG_NUMBER },
	  0 },
	{ SYS_removexattr, CALL_REMOVEXATTR, { ARG_PATH, ARG_TEXT }, 0 },
	{ SYS_lremovexattr, CALL_REMOVEXATTR, { ARG_PATH, ARG_TEXT }, AT_SYMLINK_NOFOLLOW },
	{ SYS_fremovexattr, CALL_REMOVEXATTR, { ARG_FD, ARG_TEXT }, 0 },
	{ SYS_faccessat, CALL_ACCESS, { ARG_FOLDER, ARG_PATH, ARG_MODE }, 0 },
	{ SYS_faccessat2, CALL_ACCESS, { ARG_FOLDER, ARG_PATH, ARG_MODE, ARG_FLAGS }, 0 },
	{ SYS_connect, CALL_CONNECT, { ARG_NUMBER, ARG_BYTES, ARG_LENGTH }, 0 },
	{ SYS_execve, CALL_EXEC, { ARG_PATH, ARG_NUMBER }, 0 },
	{ SYS_execveat, CALL_EXEC, { ARG_FOLDER, ARG_PATH, ARG_NUMBER, ARG_NUMBER, ARG_FLAGS }, 0 },
#ifdef SYS_renameat
	{ SYS_renameat, CALL_RENAME, { ARG_FOLDER, ARG_PATH, ARG_FOLDER, ARG_PATH }, 0 },
#endif
#ifdef SYS_open /* newer architectures have only the *at() calls */
	{ SYS_open, CALL_OPEN, { ARG_PATH, ARG_FLAGS, ARG_MODE }, 0 },
	{ SYS_creat, CALL_OPEN, { ARG_PATH, ARG_MODE }, O_WRONLY | O_CREAT | O_TRUNC },
	{ SYS_mkdir, CALL_MKDIR, { ARG_PATH, ARG_MODE }, 0 },
	{ SYS_mknod, CALL_MKNOD, { ARG_PATH, ARG_MODE }, 0 },
	{ SYS_symlink, CALL_SYMLINK, { ARG_TEXT, ARG_PATH }, 0 },
	{ SYS_link, CALL_LINK, { ARG_PATH, ARG_PATH }, 0 },
	{ SYS_rename, CALL_RENAME, { ARG_PATH, ARG_PATH }, 0 },
	{ SYS_unlink, CALL_UNLINK, { ARG_PATH }, 0 },
	{ SYS_rmdir, CALL_UNLINK, { ARG_PATH }, AT_REMOVEDIR },
	{ SYS_chmod, CALL_CHMOD, { ARG_PATH, ARG_MODE }, 0 },
	{ SYS_chown, CALL_CHOWN, { ARG_PATH, ARG_NUMBER, ARG_NUMBER }, 0 },
	{ SYS_lchown, CALL_CHOWN, { ARG_PATH, ARG_NUMBER, ARG_NUMBER }, AT_SYMLINK_NOFOLLOW },
	{ SYS_access, CALL_ACCESS, { ARG_PATH, ARG_MODE }, 0 },
#endif
};

static const uint64_t writing_flags[] = { O_WRONLY, O_RDWR, O_CREAT, O_TRUNC };

_Static_assert(COUNT_OF(calls) + 2 * COUNT_OF(writing_flags) <= TRAP_MAX_RULES, "too many rules");

const struct trap_format *trap_find(int number)
{
	for (size_t i = 0; i < COUNT_OF(calls); i++)
		if (calls[i].number == number)
			return &calls[i];
	return NULL;
}

static unsigned position(const struct trap_format *call, enum trap_argument argument)
{
	unsigned at = 0;

	while (at < TRAP_MAX_ARGUMENTS && call->arguments[at] != argument)
		at++;
	return at;
}

static size_t add_rules(const struct trap_format *call, unsigned sets, struct trap *rules)
{
	const int number = call->number;

	if (call->kind == CALL_OPEN && position(call, ARG_FLAGS) < TRAP_MAX_ARGUMENTS &&
	    !(sets & TRAP_READS)) {
		for (size_t i = 0; i < COUNT_OF(writing_flags); i++)
			rules[i] = (struct trap){ number, TRAP_IF_BIT, position(call, ARG_FLAGS),
						  writing_flags[i] };
		return COUNT_OF(writing_flags);
	}
	if (call->kind == CALL_ACCESS)
		rules[0] = (struct trap){ number, TRAP_IF_BIT, position(call, ARG_MODE), W_OK };
	else if (call->kind == CALL_UTIMES)
		/* futimens() works as it is on a file that the broker opened, and tar calls it for
		 * every file: trapping it would double the cost of unpacking. */
		rules[0] = (struct trap){ number, TRAP_IF_NONZERO, position(call, ARG_PATH), 0 };
	else
		rules[0] = (struct trap){ number, TRAP_ALWAYS, 0, 0 };
	return 1;
}

static unsigned sets_of(enum call_kind kind)
{
	if (kind == CALL_EXEC)
		return TRAP_EXECS;
	if (kind == CALL_CONNECT)
		return TRAP_CONNECT;
	return kind == CALL_ACCESS ? TRAP_WRITES : TRAP_WRITES | TRAP_CHANGES;
}

size_t trap_rules(unsigned sets, struct trap rules[TRAP_MAX_RULES])
{
	size_t count = 0;

	for (size_t i = 0; i < COUNT_OF(calls); i++)
		if (sets & sets_of(calls[i].kind))
			count += add_rules(&calls[i], sets, rules + count);
	return count;
}
