#include "policy/base/confine.h"

#include "policy/base/landlock.h"

#include <linux/capability.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum need {
	NEED_NOTHING,
	NEED_READING,
	NEED_WRITING,
	NEED_REPLACING,
	NEED_NETWORK,
	NEED_UNIX_SOCKETS,
	NEED_PROGRAMS,
	NEED_TERMINALS,
	NEED_SANITIZER,
	NEED_COUNT
};

/* The calls that each need allows, by name, since not every processor has every one. */
static const char *const allowed_calls[NEED_COUNT] = {
	[NEED_NOTHING] = "brk mmap munmap mremap mprotect madvise futex rseq set_robust_list exit "
			 "exit_group getpid gettid getuid geteuid getgid getegid getrandom "
			 "sched_yield sched_getaffinity rt_sigaction rt_sigprocmask rt_sigreturn "
			 "sigaltstack restart_syscall clock_gettime clock_getres gettimeofday "
			 "nanosleep clock_nanosleep read readv pread64 write writev close lseek "
			 "fstat dup dup2 dup3 pipe pipe2 splice poll ppoll select pselect6 "
			 "eventfd2 epoll_create1 epoll_ctl epoll_wait epoll_pwait recvfrom recvmsg "
			 "shutdown getsockopt setsockopt getsockname getpeername",
	[NEED_READING] = "stat lstat newfstatat statx fstatfs statfs access faccessat faccessat2 "
			 "openat2 readlink readlinkat getdents64 getcwd",
	/* No fchmod or fchown: Landlock would let them change any file that can be read. */
	[NEED_WRITING] = "open openat pwrite64 fsync fdatasync ftruncate fallocate flock mkdir "
			 "mkdirat unlink unlinkat rmdir umask mknodat memfd_create",
	[NEED_REPLACING] = "rename renameat renameat2 fchmod",
	[NEED_NETWORK] = "bind listen accept accept4 connect sendmmsg recvmmsg "
			 "uname sysinfo signalfd4 timerfd_create timerfd_settime",
	[NEED_PROGRAMS] = "wait4 setitimer seccomp arch_prctl set_tid_address chdir fchdir uname "
			  "sysinfo getppid getpgid getpgrp",
	[NEED_TERMINALS] = "getpgid getpgrp",
	/* The leak check stops the threads from a process of its own. */
	[NEED_SANITIZER] = "clone ptrace prctl wait4 getppid prlimit64 getdents",
};

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
enum { IS_SANITIZED = true };
#else
enum { IS_SANITIZED = false };
#endif

#define MASKED(argument, mask, value)                     \
	{                                                 \
		argument, SCMP_CMP_MASKED_EQ, mask, value \
	}
#define FORK_FLAGS (unsigned)(CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID)
/* TCGETS2, TCSETS2 and TCSETSF2, which glibc uses from 2.42; its headers lack their struct. */
#define TERMIOS2(direction, number) _IOC(direction, 'T', number, 44)
#define INT_IS(argument, value) MASKED(argument, UINT32_MAX, value)

/* Calls that are allowed only with certain arguments. */
static const struct limited_call {
	enum need need;
	int call;
	struct scmp_arg_cmp test;
} limited_calls[] = {
	{ NEED_NOTHING, SCMP_SYS(clone), MASKED(0, CLONE_THREAD, CLONE_THREAD) },
	{ NEED_NOTHING, SCMP_SYS(prlimit64), INT_IS(0, 0) },
	{ NEED_NOTHING, SCMP_SYS(prctl), INT_IS(0, PR_SET_NAME) },
	{ NEED_NOTHING, SCMP_SYS(ioctl), INT_IS(1, FIONREAD) },
	{ NEED_NOTHING, SCMP_SYS(ioctl), INT_IS(1, FIONBIO) },
	/* With that flag, a send connects. */
	{ NEED_NOTHING, SCMP_SYS(sendto), MASKED(3, MSG_FASTOPEN, 0) },
	{ NEED_NOTHING, SCMP_SYS(sendmsg), MASKED(2, MSG_FASTOPEN, 0) },
	/* Not F_SETOWN, by which a descriptor sends signals. */
	{ NEED_NOTHING, SCMP_SYS(fcntl), { 1, SCMP_CMP_LE, F_SETLKW, 0 } },
	{ NEED_NOTHING, SCMP_SYS(fcntl), INT_IS(1, F_DUPFD_CLOEXEC) },
	{ NEED_NOTHING, SCMP_SYS(fcntl), INT_IS(1, F_SETPIPE_SZ) },
	{ NEED_READING, SCMP_SYS(openat), MASKED(2, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY) },
	{ NEED_PROGRAMS, SCMP_SYS(clone), MASKED(0, UINT32_MAX & ~FORK_FLAGS, SIGCHLD) },
	{ NEED_PROGRAMS, SCMP_SYS(execveat), INT_IS(4, AT_EMPTY_PATH) },
	{ NEED_PROGRAMS, SCMP_SYS(prctl), INT_IS(0, PR_SET_PDEATHSIG) },
	{ NEED_PROGRAMS, SCMP_SYS(prctl), INT_IS(0, PR_SET_NO_NEW_PRIVS) },
	/* git opens /dev/null so as it starts, and ends if it cannot. */
	{ NEED_PROGRAMS, SCMP_SYS(openat), MASKED(2, O_ACCMODE | O_CREAT | O_TRUNC, O_RDWR) },
	{ NEED_WRITING, SCMP_SYS(fcntl), INT_IS(1, F_OFD_SETLK) },
	{ NEED_WRITING, SCMP_SYS(ioctl), INT_IS(1, TCGETS) },
	{ NEED_WRITING, SCMP_SYS(ioctl), INT_IS(1, TIOCGWINSZ) },
	/* Not TIOCSTI, which types. */
	{ NEED_TERMINALS, SCMP_SYS(ioctl), INT_IS(1, TCGETS) },
	{ NEED_TERMINALS, SCMP_SYS(ioctl), INT_IS(1, TCSETS) },
	{ NEED_TERMINALS, SCMP_SYS(ioctl), INT_IS(1, TCSETSF) },
	{ NEED_TERMINALS, SCMP_SYS(ioctl), INT_IS(1, TERMIOS2(_IOC_READ, 0x2a)) },
	{ NEED_TERMINALS, SCMP_SYS(ioctl), INT_IS(1, TERMIOS2(_IOC_WRITE, 0x2b)) },
	{ NEED_TERMINALS, SCMP_SYS(ioctl), INT_IS(1, TERMIOS2(_IOC_WRITE, 0x2d)) },
	{ NEED_TERMINALS, SCMP_SYS(ioctl), INT_IS(1, TIOCGWINSZ) },
	{ NEED_TERMINALS, SCMP_SYS(ioctl), INT_IS(1, TIOCSWINSZ) },
	{ NEED_TERMINALS, SCMP_SYS(ioctl), INT_IS(1, TIOCGPGRP) },
	{ NEED_NETWORK, SCMP_SYS(socket), INT_IS(0, AF_INET) },
	{ NEED_NETWORK, SCMP_SYS(socket), INT_IS(0, AF_INET6) },
	/* getaddrinfo() asks which addresses the machine has. */
	{ NEED_NETWORK, SCMP_SYS(socket), INT_IS(0, AF_NETLINK) },
	/* A datagram pair could send to any address. */
	{ NEED_NETWORK, SCMP_SYS(socketpair), MASKED(1, 0xf, SOCK_STREAM) },
	{ NEED_UNIX_SOCKETS, SCMP_SYS(socket), INT_IS(0, AF_UNIX) },
};

static int allow_named(scmp_filter_ctx filter, const char *names)
{
	int rc = 0;

	while (rc == 0 && *names) {
		int len = (int)strcspn(names, " "), call;
		char name[32];

		snprintf(name, sizeof(name), "%.*s", len, names);
		call = seccomp_syscall_resolve_name(name);
		rc = call == __NR_SCMP_ERROR ? -EINVAL
					     : seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 0);
		names += len + (names[len] == ' ');
	}
	return rc;
}

static int limit_calls(const struct confinement *confinement, struct error *err)
{
	const bool needs[NEED_COUNT] = {
		[NEED_NOTHING] = true,
		[NEED_READING] = confinement->readable.count || confinement->writable.count,
		[NEED_WRITING] = confinement->writable.count,
		/* With fchmod, so only where all that it can read is writable. */
		[NEED_REPLACING] = confinement->replaces_files && !confinement->readable.count,
		[NEED_NETWORK] = confinement->network,
		[NEED_UNIX_SOCKETS] = confinement->unix_sockets,
		[NEED_PROGRAMS] = confinement->programs.count,
		[NEED_TERMINALS] = confinement->terminals,
		[NEED_SANITIZER] = IS_SANITIZED && confinement->writable.count,
	};
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	/* A filter cannot read clone3's flags, and the C library falls back on ENOSYS alone. */
	int rc = filter ? seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0)
			: -ENOMEM;

	for (size_t i = 0; rc == 0 && i < COUNT_OF(limited_calls); i++)
		if (needs[limited_calls[i].need])
			rc = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, limited_calls[i].call,
						    1, &limited_calls[i].test);
	/* abort() signals its own thread. */
	if (rc == 0)
		rc = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(tgkill), 1,
				      SCMP_A0(SCMP_CMP_EQ, (scmp_datum_t)getpid()));
	for (size_t i = 0; rc == 0 && i < NEED_COUNT; i++)
		if (needs[i] && allowed_calls[i])
			rc = allow_named(filter, allowed_calls[i]);
	if (rc == 0)
		rc = seccomp_load(filter);
	seccomp_release(filter);
	errno = -rc;
	return rc == 0 ? 0 : error_errno(err, "cannot load a seccomp filter");
}

static void allow_paths(const struct landlock *landlock, char *const *paths, uint64_t rights)
{
	for (; paths && *paths; paths++) {
		int fd = open(*paths, O_PATH | O_CLOEXEC);

		landlock_allow(landlock, fd, rights);
		close(fd);
	}
}

static int limit_paths(const struct confinement *confinement, struct error *err)
{
	struct landlock landlock;

	if (landlock_init(&landlock, landlock_abi(),
			  LANDLOCK_READ | LANDLOCK_WRITE | LANDLOCK_ACCESS_FS_EXECUTE,
			  LANDLOCK_OWN_SIGNALS | LANDLOCK_OWN_ABSTRACT_SOCKETS, err) < 0)
		return -1;
	allow_paths(&landlock, confinement->readable.items, LANDLOCK_READ);
	allow_paths(&landlock, confinement->writable.items, LANDLOCK_READ | LANDLOCK_WRITE);
	allow_paths(&landlock, confinement->removable.items, LANDLOCK_ACCESS_FS_REMOVE_FILE);
	allow_paths(&landlock, confinement->programs.items, LANDLOCK_ACCESS_FS_EXECUTE);
	if (confinement->programs.count)
		allow_paths(&landlock, (char *[]){ "/dev/null", NULL },
			    LANDLOCK_ACCESS_FS_WRITE_FILE);
	if (confinement->lists_folders)
		allow_paths(&landlock, (char *[]){ "/", NULL }, LANDLOCK_ACCESS_FS_READ_DIR);
	/* A sanitizer looks for the threads in /proc, and the tests have it report to TMPDIR. */
	if (IS_SANITIZED && confinement->writable.count)
		allow_paths(&landlock, (char *[]){ "/proc", getenv("TMPDIR"), NULL },
			    LANDLOCK_READ | LANDLOCK_WRITE);
	return landlock_enforce(&landlock, err);
}

/* Libraries that load late, CA bundles, time zones and the resolver's files, which get replaced. */
static char *const system_paths[] = {
	"/usr",         "/lib", "/lib64", "/etc", "/nix/store", "/var/lib/ca-certificates",
	"/dev/urandom", NULL,
};

void confine_add_system_paths(struct strlist *readable)
{
	char *resolver = realpath("/etc/resolv.conf", NULL);

	strlist_add_all(readable, system_paths);
	if (resolver && path_go_up(resolver) && !text_is(resolver, "/"))
		strlist_add(readable, resolver);
	free(resolver);
}

int confine_to_this_process(struct error *err)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	int rc = filter ? seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1,
					   SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_THREAD, 0))
			: -ENOMEM;

	if (rc == 0)
		rc = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(setitimer), 0);
	if (rc == 0)
		rc = seccomp_load(filter);
	seccomp_release(filter);
	errno = -rc;
	if (rc < 0 || setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 0, 0 }) < 0)
		return error_errno(err, "cannot confine a program");
	return 0;
}

void confine_memory(void)
{
	prctl(PR_SET_DUMPABLE, 0);
}

int confine_drop_capabilities(bool writes, struct error *err)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = { 0 };
	struct __user_cap_data_struct kept[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (writes && syscall(SYS_capget, &header, held) == 0)
		kept->effective = kept->permitted = held->effective & CAP_TO_MASK(CAP_DAC_OVERRIDE);
	if (syscall(SYS_capset, &header, kept) < 0)
		return error_errno(err, "cannot drop capabilities");
	return 0;
}

int confine(const struct confinement *confinement, struct error *err)
{
	confine_memory();
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return error_errno(err, "cannot set no_new_privs");
	if (limit_paths(confinement, err) < 0 ||
	    confine_drop_capabilities(confinement->writable.count, err) < 0)
		return -1;
	return limit_calls(confinement, err);
}
