#include "sandbox/backend/init.h"

#include "sandbox/backend/trap.h"

#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { SOCKET_TYPE_BITS = 0xf, AS_BINARY_TREE = 2 };

enum when {
	ALWAYS,
	UNLESS_ESCALATED,  /* not for an escalated command */
	BROKERED_SOCKETS,  /* the broker sees connect(), but a datagram needs none */
	UNGUARDED_SOCKETS, /* nothing can tell the host's sockets from the sandbox's */
	UNSCOPED_GROUP,    /* nothing keeps a signal from the launcher's process group */
	WHEN_COUNT,
};

/* The kernel reads an int from the low half of a register, so the high half must not matter. */
/* clang-format off */
#define INT_IS(argument, value) { argument, SCMP_CMP_MASKED_EQ, UINT32_MAX, value }
#define HAS_BIT(argument, bit) { argument, SCMP_CMP_MASKED_EQ, bit, bit }
#define TYPE_IS(type) { 1, SCMP_CMP_MASKED_EQ, SOCKET_TYPE_BITS, type }
/* clang-format on */

static const struct refused_call {
	enum when when;
	int call;
	uint16_t error;
	struct scmp_arg_cmp tests[2]; /* on the arguments; an unused one is zeroed */
} refusals[] = {
	/* Its operations bypass seccomp. */
	{ ALWAYS, SCMP_SYS(io_uring_setup), .error = EPERM },
	{ ALWAYS, SCMP_SYS(io_uring_enter), .error = EPERM },
	{ ALWAYS, SCMP_SYS(io_uring_register), .error = EPERM },
	/* Typing on the user's terminal. */
	{ ALWAYS, SCMP_SYS(ioctl), EPERM, { INT_IS(1, TIOCSTI) } },
	{ ALWAYS, SCMP_SYS(ioctl), EPERM, { INT_IS(1, TIOCLINUX) } },
	/* No namespace covers these. */
	{ UNLESS_ESCALATED, SCMP_SYS(socket), EPERM, { INT_IS(0, AF_VSOCK) } },
	{ UNLESS_ESCALATED, SCMP_SYS(keyctl), .error = EPERM },
	{ UNLESS_ESCALATED, SCMP_SYS(add_key), .error = EPERM },
	{ UNLESS_ESCALATED, SCMP_SYS(request_key), .error = EPERM },
	{ UNLESS_ESCALATED, SCMP_SYS(bpf), .error = EPERM },
	{ UNLESS_ESCALATED, SCMP_SYS(syslog), .error = EPERM },
	/* The broker relies on one view of the files. A filter cannot read clone3's flags. */
	{ UNLESS_ESCALATED, SCMP_SYS(unshare), EPERM, { HAS_BIT(0, CLONE_NEWUSER) } },
	{ UNLESS_ESCALATED, SCMP_SYS(clone), EPERM, { HAS_BIT(0, CLONE_NEWUSER) } },
	{ UNLESS_ESCALATED, SCMP_SYS(clone3), .error = ENOSYS },
	{ UNLESS_ESCALATED, SCMP_SYS(setns), .error = EPERM },

	{ BROKERED_SOCKETS, SCMP_SYS(socket), EACCES, { INT_IS(0, AF_UNIX), TYPE_IS(SOCK_DGRAM) } },
	{ BROKERED_SOCKETS, SCMP_SYS(socket), EACCES, { INT_IS(0, AF_UNIX), TYPE_IS(SOCK_RAW) } },
	{ UNGUARDED_SOCKETS, SCMP_SYS(socket), EACCES, { INT_IS(0, AF_UNIX) } },
	{ BROKERED_SOCKETS, SCMP_SYS(socketpair), EACCES, { TYPE_IS(SOCK_DGRAM) } },
	{ BROKERED_SOCKETS, SCMP_SYS(socketpair), EACCES, { TYPE_IS(SOCK_RAW) } },
	{ UNGUARDED_SOCKETS, SCMP_SYS(socketpair), EACCES, { TYPE_IS(SOCK_DGRAM) } },
	{ UNGUARDED_SOCKETS, SCMP_SYS(socketpair), EACCES, { TYPE_IS(SOCK_RAW) } },
	{ UNSCOPED_GROUP, SCMP_SYS(kill), EPERM, { INT_IS(0, 0) } },
};

static unsigned count_tests(const struct refused_call *refusal)
{
	return refusal->tests[1].op ? 2 : refusal->tests[0].op != 0;
}

static int add_refusals(scmp_filter_ctx context, const struct plan *plan,
			const struct kernel_features *kernel, enum sandbox_session session)
{
	const bool holds[WHEN_COUNT] = {
		[ALWAYS] = true,
		[UNLESS_ESCALATED] = !plan->escalated,
		[BROKERED_SOCKETS] = plan->trap_connect,
		[UNGUARDED_SOCKETS] = !plan->escalated && kernel->lacks[FEATURE_LANDLOCK_SOCKETS] &&
				      !plan->trap_connect,
		[UNSCOPED_GROUP] = session == SESSION_SHARED && !plan->inherit_pids &&
				   kernel->lacks[FEATURE_LANDLOCK_SCOPES],
	};
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < COUNT_OF(refusals); i++)
		if (holds[refusals[i].when])
			rc = seccomp_rule_add_array(context, SCMP_ACT_ERRNO(refusals[i].error),
						    refusals[i].call, count_tests(&refusals[i]),
						    refusals[i].tests);
	return rc;
}

static int add_traps(scmp_filter_ctx context, const struct plan *plan)
{
	struct trap traps[TRAP_MAX_RULES];
	size_t count = trap_rules(
		(plan->trap_writes ? TRAP_WRITES : 0U) | (plan->trap_reads ? TRAP_READS : 0U) |
			(plan->trap_connect ? TRAP_CONNECT : 0U) |
			(plan->trap_execs ? TRAP_EXECS : 0U) |
			(plan->trap_changes || plan->trap_controls ? TRAP_CHANGES : 0U),
		traps);
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < count; i++) {
		struct scmp_arg_cmp test = HAS_BIT(traps[i].argument, traps[i].bit);

		if (traps[i].when == TRAP_IF_NONZERO)
			test = (struct scmp_arg_cmp){ traps[i].argument, SCMP_CMP_NE, 0, 0 };
		rc = seccomp_rule_add_array(context, SCMP_ACT_NOTIFY, traps[i].number,
					    traps[i].when != TRAP_ALWAYS, &test);
	}
	return rc;
}

/* This libseccomp can neither export to memory nor load with the flags that we need. */
static int export(struct seccomp_filter *filter, scmp_filter_ctx context)
{
	int fd = memfd_create("filter", MFD_CLOEXEC);
	int rc = fd < 0 ? -errno : seccomp_export_bpf(context, fd);
	ssize_t size = rc < 0 ? 0 : pread(fd, filter->program, sizeof(filter->program), 0);

	fd_close(fd);
	if (rc == 0 && (size <= 0 || (size_t)size == sizeof(filter->program)))
		rc = -E2BIG;
	filter->size = (size_t)size;
	return rc;
}

int seccomp_filter_build(struct seccomp_filter *filter, const struct plan *plan,
			 const struct kernel_features *kernel, enum sandbox_session session,
			 struct error *err)
{
	scmp_filter_ctx context = seccomp_init(SCMP_ACT_ALLOW);
	/* Calls of another ABI, i386 and x32 among them, have other numbers. */
	const uint32_t foreign = plan->confined ? SCMP_ACT_KILL_PROCESS : SCMP_ACT_ALLOW;
	int rc = context ? seccomp_attr_set(context, SCMP_FLTATR_ACT_BADARCH, foreign) : -ENOMEM;

	/* The kernel runs it for every call's number as it loads it, so a tree loads faster. */
	if (rc == 0)
		rc = seccomp_attr_set(context, SCMP_FLTATR_CTL_OPTIMIZE, AS_BINARY_TREE);
	if (rc == 0 && plan->confined)
		rc = add_refusals(context, plan, kernel, session);
	if (rc == 0)
		rc = add_traps(context, plan);
	if (rc == 0)
		rc = export(filter, context);
	seccomp_release(context);
	errno = -rc;
	return rc == 0 ? 0 : error_errno(err, "cannot build the seccomp filter");
}
