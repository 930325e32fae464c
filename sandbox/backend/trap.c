#include "sandbox/backend/trap.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Linux 6.6 added it, under this number on every architecture that approvd runs on. */
enum { NUMBER_FCHMODAT2 = 452 };

/* A change that is missing here is not a hole: it meets the read-only mount, unreviewed. */
static const struct trapped_call calls[] = {
	{ SYS_openat, CALL_OPEN, "dpfm", 0 },
	{ SYS_openat2, CALL_OPEN, "dph", 0 },
	{ SYS_mkdirat, CALL_MKDIR, "dpm", 0 },
	{ SYS_mknodat, CALL_MKNOD, "dpm", 0 },
	{ SYS_symlinkat, CALL_SYMLINK, "sdp", 0 },
	{ SYS_linkat, CALL_LINK, "dpdpf", 0 },
	{ SYS_renameat2, CALL_RENAME, "dpdpf", 0 },
	{ SYS_unlinkat, CALL_UNLINK, "dpf", 0 },
	{ SYS_truncate, CALL_TRUNCATE, "pn", 0 },
	{ SYS_fchmod, CALL_CHMOD, "Dm", 0 },
	{ SYS_fchmodat, CALL_CHMOD, "dpm", 0 },
	{ NUMBER_FCHMODAT2, CALL_CHMOD, "dpmf", 0 },
	{ SYS_fchown, CALL_CHOWN, "Dnn", 0 },
	{ SYS_fchownat, CALL_CHOWN, "dpnnf", 0 },
	{ SYS_utimensat, CALL_UTIMES, "dptf", 0 },
	{ SYS_setxattr, CALL_SETXATTR, "psbln", 0 },
	{ SYS_lsetxattr, CALL_SETXATTR, "psbln", AT_SYMLINK_NOFOLLOW },
	{ SYS_fsetxattr, CALL_SETXATTR, "Dsbln", 0 },
	{ SYS_removexattr, CALL_REMOVEXATTR, "ps", 0 },
	{ SYS_lremovexattr, CALL_REMOVEXATTR, "ps", AT_SYMLINK_NOFOLLOW },
	{ SYS_fremovexattr, CALL_REMOVEXATTR, "Ds", 0 },
	{ SYS_faccessat, CALL_ACCESS, "dpm", 0 },
	{ SYS_faccessat2, CALL_ACCESS, "dpmf", 0 },
	{ SYS_connect, CALL_CONNECT, "nbl", 0 },
#ifdef SYS_renameat
	{ SYS_renameat, CALL_RENAME, "dpdp", 0 },
#endif
#ifdef SYS_open /* newer architectures have only the *at() calls */
	{ SYS_open, CALL_OPEN, "pfm", 0 },
	{ SYS_creat, CALL_OPEN, "pm", O_WRONLY | O_CREAT | O_TRUNC },
	{ SYS_mkdir, CALL_MKDIR, "pm", 0 },
	{ SYS_mknod, CALL_MKNOD, "pm", 0 },
	{ SYS_symlink, CALL_SYMLINK, "sp", 0 },
	{ SYS_link, CALL_LINK, "pp", 0 },
	{ SYS_rename, CALL_RENAME, "pp", 0 },
	{ SYS_unlink, CALL_UNLINK, "p", 0 },
	{ SYS_rmdir, CALL_UNLINK, "p", AT_REMOVEDIR },
	{ SYS_chmod, CALL_CHMOD, "pm", 0 },
	{ SYS_chown, CALL_CHOWN, "pnn", 0 },
	{ SYS_lchown, CALL_CHOWN, "pnn", AT_SYMLINK_NOFOLLOW },
	{ SYS_access, CALL_ACCESS, "pm", 0 },
#endif
};

static const uint64_t writing_flags[] = { O_WRONLY, O_RDWR, O_CREAT, O_TRUNC };

_Static_assert(COUNT_OF(calls) + 2 * COUNT_OF(writing_flags) <= TRAP_MAX_RULES, "too many rules");

const struct trapped_call *trap_find(int number)
{
	for (size_t i = 0; i < COUNT_OF(calls); i++)
		if (calls[i].number == number)
			return &calls[i];
	return NULL;
}

static unsigned position(const struct trapped_call *call, char letter)
{
	return (unsigned)(strchr(call->arguments, letter) - call->arguments);
}

static size_t add_rules(const struct trapped_call *call, unsigned sets, struct trap *rules)
{
	const int number = call->number;

	if (call->kind == CALL_OPEN && strchr(call->arguments, 'f') && !(sets & TRAP_READS)) {
		for (size_t i = 0; i < COUNT_OF(writing_flags); i++)
			rules[i] = (struct trap){ number, TRAP_IF_BIT, position(call, 'f'),
						  writing_flags[i] };
		return COUNT_OF(writing_flags);
	}
	if (call->kind == CALL_ACCESS)
		rules[0] = (struct trap){ number, TRAP_IF_BIT, position(call, 'm'), W_OK };
	else if (call->kind == CALL_UTIMES)
		/* futimens() works as it is on a file that the broker opened, and tar calls it for
		 * every file: trapping it would double the cost of unpacking. */
		rules[0] = (struct trap){ number, TRAP_IF_NONZERO, position(call, 'p'), 0 };
	else
		rules[0] = (struct trap){ number, TRAP_ALWAYS, 0, 0 };
	return 1;
}

size_t trap_rules(unsigned sets, struct trap rules[TRAP_MAX_RULES])
{
	size_t count = 0;

	for (size_t i = 0; i < COUNT_OF(calls); i++)
		if (sets & (calls[i].kind == CALL_CONNECT ? TRAP_CONNECT : TRAP_WRITES))
			count += add_rules(&calls[i], sets, rules + count);
	return count;
}
