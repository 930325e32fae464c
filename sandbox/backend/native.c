#include "sandbox/backend/init.h"
#include "sandbox/backend/mount_apply.h"
#include "sandbox/backend/netns.h"
#include "sandbox/backend/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

pid_t native_fork(unsigned long namespaces)
{
	sigset_t all, before;
	pid_t pid;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pid = (pid_t)syscall(SYS_clone, namespaces | SIGCHLD, NULL, NULL, NULL, NULL);
	if (pid != 0)
		pthread_sigmask(SIG_SETMASK, &before, NULL);
	return pid;
}

static int write_text(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		return -1;
	return close(fd);
}

static int map_own_id(const char *path, unsigned id)
{
	char line[32];

	snprintf(line, sizeof(line), "%u %u 1", id, id);
	return write_text(path, line);
}

/* Any process inside may read them, and they can hold a password or the user's goal. */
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

static int make_view(const struct spawn *spawn, uid_t uid, gid_t gid,
		     const struct mount_step **failed, struct error *err)
{
	if (write_text("/proc/self/setgroups", "deny") < 0 ||
	    map_own_id("/proc/self/uid_map", uid) < 0 || map_own_id("/proc/self/gid_map", gid) < 0)
		return error_errno(err, "cannot use a user namespace");
	if (hide_arguments() < 0)
		return error_errno(err, "cannot hide the launcher's arguments");
	if (mount_apply_all(spawn->mounts, failed, err) < 0)
		return -1;
	if (uid == 0 && !spawn->plan->escalated && mount_apply_seal_system() < 0)
		return error_errno(err, "cannot make the kernel's controls read-only");
	return 0;
}

static int furnish(const struct spawn *spawn, uid_t uid, gid_t gid,
		   const struct mount_step **failed, struct error *err)
{
	struct netns netns;
	int rc;

	if (spawn->plan->network == PLAN_NETWORK_HOST)
		return make_view(spawn, uid, gid, failed, err);
	if (netns_begin(&netns) < 0)
		return error_errno(err, "cannot make a network namespace");
	rc = make_view(spawn, uid, gid, failed, err);
	if (netns_enter(&netns) < 0 && rc == 0)
		return error_errno(err, "cannot make a network namespace");
	return rc;
}

pid_t native_spawn(struct spawn *spawn, struct error *err)
{
	const struct plan *plan = spawn->plan;
	const struct mount_step *failed = NULL;
	unsigned long namespaces = CLONE_NEWUSER | CLONE_NEWNS |
				   (plan->escalated ? 0 : CLONE_NEWIPC) |
				   (plan->inherit_pids ? 0 : CLONE_NEWPID);
	uid_t uid = geteuid();
	gid_t gid = getegid();
	pid_t pid = native_fork(plan->confined ? namespaces : 0);

	if (pid < 0)
		return error_errno(err, "cannot make a user namespace");
	if (pid > 0)
		return pid;
	init_keep_only(spawn->channel[1]);
	if (plan->confined && furnish(spawn, uid, gid, &failed, err) < 0)
		init_fail(err, failed && failed->kind == MOUNT_OVERLAY ? FEATURE_OVERLAY
								       : FEATURE_COUNT);
	init_run(spawn->setup);
}
