/* The native backend: approvd makes the namespaces and the mounts with the kernel's own calls. */
#include "policy/base/program.h"
#include "sandbox/backend/backend.h"
#include "sandbox/backend/init.h"
#include "sandbox/backend/mount_apply.h"

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Also writes setgroups, which must be denied before an unprivileged process may map a group. */
static int map_own_ids(uid_t uid, gid_t gid)
{
	int groups = open("/proc/self/setgroups", O_WRONLY | O_CLOEXEC);
	int uids = open("/proc/self/uid_map", O_WRONLY | O_CLOEXEC);
	int gids = open("/proc/self/gid_map", O_WRONLY | O_CLOEXEC);

	if (groups < 0 || uids < 0 || gids < 0 || dprintf(groups, "deny") < 0 ||
	    dprintf(uids, "%u %u 1", uid, uid) < 0 || dprintf(gids, "%u %u 1", gid, gid) < 0)
		return -1;
	return close(groups) | close(uids) | close(gids);
}

/* Any process inside may read init's arguments, which can hold a password or the user's goal. */
static int hide_arguments(void)
{
	int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
	char part[4096];
	size_t size = 0;
	ssize_t len;

	if (fd < 0)
		return -1;
	while ((len = read(fd, part, sizeof(part))) > 0)
		size += (size_t)len;
	memset(program_invocation_name, 0, size);
	snprintf(program_invocation_name, size, "approvd");
	return len < 0 ? -1 : close(fd);
}

/* Not a flag of clone(), so that the launcher can build the seccomp filter meanwhile. */
static int make_network(void)
{
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK };
	int fd = unshare(CLONE_NEWNET) < 0 ? -1 : socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	return fd < 0 || ioctl(fd, SIOCSIFFLAGS, &loopback) < 0 ? -1 : close(fd);
}

static int set_up_namespaces(const struct init_setup *setup, uid_t uid, gid_t gid,
			     const struct mount_step **failed, struct error *err)
{
	if (map_own_ids(uid, gid) < 0)
		return error_errno(err, "cannot use a user namespace");
	if (setup->options.own_network && make_network() < 0)
		return error_errno(err, "cannot make a network namespace");
	if (hide_arguments() < 0)
		return error_errno(err, "cannot hide the launcher's arguments");
	if (mount_apply_all(&setup->mounts, failed, err) < 0)
		return -1;
	if (uid == 0 && !setup->options.escalated && mount_apply_seal_system() < 0)
		return error_errno(err, "cannot make the kernel's controls read-only");
	return 0;
}

/* The caller has no other thread. */
static pid_t clone_init(const struct init_setup *setup, int channel, struct error *err)
{
	const struct init_options *options = &setup->options;
	unsigned long namespaces = CLONE_NEWUSER | CLONE_NEWNS |
				   (options->escalated ? 0 : CLONE_NEWIPC) |
				   (options->own_pids ? CLONE_NEWPID : 0);
	const struct mount_step *failed = NULL;
	uid_t uid = geteuid();
	gid_t gid = getegid();
	sigset_t all, before;
	pid_t pid;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	pid = (pid_t)syscall(SYS_clone, (options->confined ? namespaces : 0) | SIGCHLD, NULL, NULL,
			     NULL, NULL);
	if (pid != 0) {
		sigprocmask(SIG_SETMASK, &before, NULL);
		return pid < 0 ? error_errno(err, "cannot make a user namespace") : pid;
	}
	init_keep_only(channel);
	if (options->confined && set_up_namespaces(setup, uid, gid, &failed, err) < 0)
		init_fail(err, failed && failed->kind == MOUNT_OVERLAY ? FEATURE_OVERLAY
								       : FEATURE_COUNT);
	init_run(setup);
}

int native_start(struct backend_start *start, struct error *err)
{
	if (!__libc_single_threaded)
		return backend_spawn_init(
			start, (char *[]){ PROGRAM_SELF, BACKEND_JOB, "native", NULL }, err);
	start->child = clone_init(start->setup, start->channel, err);
	return start->child < 0 ? -1 : 0;
}

/* Stays as init's parent, so that the launcher has one child to wait for. */
int native_job(char **args, struct error *err)
{
	struct init_setup setup;
	int channel = init_setup_receive(&setup, err);

	(void)args;
	if (channel < 0)
		return -1;
	init_keep_only(channel);
	if (clone_init(&setup, INIT_CHANNEL, err) < 0)
		init_fail(err, FEATURE_COUNT);
	close_range(0, ~0U, 0);
	wait(NULL);
	_exit(0);
}
