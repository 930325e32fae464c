/* The native backend: approvd makes the namespaces and the mounts with the kernel's own calls. */
#include "policy/base/program.h"
#include "sandbox/backend/backend.h"

#include <linux/mount.h>
#include <linux/nsfs.h>
#include <net/if.h>
#include <sched.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>

enum {
	NO_SUID_OR_DEV = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV,
	READ_ONLY = NO_SUID_OR_DEV | MOUNT_ATTR_RDONLY,
	FD_PATH_SIZE = 48,
};

static const char *const devices[] = {
	"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty",
};

static const char *const dev_links[][2] = {
	{ "fd", "/proc/self/fd" },       { "stdin", "/proc/self/fd/0" },
	{ "stdout", "/proc/self/fd/1" }, { "stderr", "/proc/self/fd/2" },
	{ "ptmx", "pts/ptmx" },
};

static const char *const kernel_controls[] = {
	"/proc/sys",  "/proc/sysrq-trigger", "/proc/irq",  "/proc/bus",    "/proc/fs",
	"/proc/acpi", "/proc/driver",        "/proc/scsi", "/proc/asound", "/proc/dynamic_debug",
};

/* Closes fd, and returns result with errno unchanged. */
static int closing(int fd, int result)
{
	int saved = errno;

	fd_close(fd);
	errno = saved;
	return result;
}

static int set_attributes(int tree, unsigned flags, uint64_t attributes)
{
	struct mount_attr attr = { .attr_set = attributes };

	return (int)syscall(SYS_mount_setattr, tree, "", AT_EMPTY_PATH | flags, &attr,
			    sizeof(attr));
}

static int copy_tree(int root, const char *path, uint64_t attributes)
{
	int source = path_open(root, path), tree;

	if (source < 0)
		return -1;
	tree = closing(source, (int)syscall(SYS_open_tree, source, "",
					    OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH |
						    AT_RECURSIVE));
	if (tree >= 0 && set_attributes(tree, AT_RECURSIVE, attributes) < 0)
		return closing(tree, -1);
	return tree;
}

/* options are keys and values, up to a NULL key. A NULL value makes the key a flag. */
static int new_tree(const char *type, const char *const *options, unsigned attributes)
{
	int context = (int)syscall(SYS_fsopen, type, FSOPEN_CLOEXEC);

	if (context < 0)
		return -1;
	for (; options[0]; options += 2)
		if (syscall(SYS_fsconfig, context,
			    options[1] ? FSCONFIG_SET_STRING : FSCONFIG_SET_FLAG, options[0],
			    options[1], 0) < 0)
			return closing(context, -1);
	if (syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return closing(context, -1);
	return closing(context, (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, attributes));
}

static int new_tmpfs(const char *mode, unsigned attributes)
{
	return new_tree("tmpfs", (const char *[]){ "mode", mode, NULL }, attributes);
}

/* Takes tree, which may be the -1 of a failure. */
static int attach(int tree, int root, const char *path)
{
	int target = tree < 0 ? -1 : path_open(root, path);

	if (target < 0)
		return closing(tree, -1);
	return closing(tree, closing(target, (int)syscall(SYS_move_mount, tree, "", target, "",
							  MOVE_MOUNT_F_EMPTY_PATH |
								  MOVE_MOUNT_T_EMPTY_PATH)));
}

/* The layers go by descriptor, since commas and colons in a path mean something to overlayfs. */
static int new_overlay(const struct mount_step *step)
{
	char lower[FD_PATH_SIZE], upper[FD_PATH_SIZE], work[FD_PATH_SIZE];
	int host = path_open(AT_FDCWD, step->path), layer = path_open(AT_FDCWD, step->source);
	const char *options[] = { "lowerdir",  lower, "upperdir", upper, "workdir", work,
				  "userxattr", NULL,  "volatile", NULL,  NULL };

	snprintf(lower, sizeof(lower), "/proc/self/fd/%d", host);
	snprintf(upper, sizeof(upper), "/proc/self/fd/%d/upper", layer);
	snprintf(work, sizeof(work), "/proc/self/fd/%d/work", layer);
	return closing(host, closing(layer, new_tree("overlay", options, NO_SUID_OR_DEV)));
}

static int new_mask(const struct mount_step *step)
{
	/* On a mount without devices, this cannot be opened. */
	if (step->type != S_IFDIR)
		return copy_tree(AT_FDCWD, "/dev/null", READ_ONLY);
	if (!step->has_inner)
		return new_tmpfs("0", READ_ONLY);
	return new_tmpfs(step->path[1] ? "111" : "755", NO_SUID_OR_DEV);
}

static int tree_for(const struct mount_step *step)
{
	switch (step->kind) {
	case MOUNT_HIDE:
		return new_mask(step);
	case MOUNT_READ:
		return copy_tree(AT_FDCWD, step->source, READ_ONLY);
	case MOUNT_WRITE:
		return copy_tree(AT_FDCWD, step->source, NO_SUID_OR_DEV);
	case MOUNT_DEVICES:
		return copy_tree(AT_FDCWD, step->source, MOUNT_ATTR_NOSUID);
	case MOUNT_OVERLAY:
		return new_overlay(step);
	case MOUNT_DEV:
		return new_tmpfs("755", NO_SUID_OR_DEV);
	case MOUNT_PROC:
		return new_tree("proc", (const char *[]){ NULL },
				NO_SUID_OR_DEV | MOUNT_ATTR_NOEXEC);
	case MOUNT_LINK:
		break;
	}
	return -1;
}

static int create_target(int root, const struct mount_step *step)
{
	char path[PATH_MAX];
	int rc;

	snprintf(path, sizeof(path), "%s", step->path + 1);
	for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		mkdirat(root, path, 0755);
	}
	if (step->kind == MOUNT_LINK)
		rc = symlinkat(step->source, root, path);
	else if (step->type == S_IFDIR)
		rc = mkdirat(root, path, 0755);
	else
		rc = mknodat(root, path, S_IFREG, 0);
	return errno == EEXIST ? 0 : rc;
}

/* Nobody else can reach the new /dev yet, so its names are safe to use as paths. */
static int fill_dev(int root)
{
	const char *pts[] = { "ptmxmode", "666", "mode", "620", NULL };
	int dev = path_open(root, "/dev");

	if (closing(dev, fchdir(dev)) < 0 || mkdir("pts", 0755) < 0 || mkdir("shm", 01777) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(dev_links); i++)
		if (symlink(dev_links[i][1], dev_links[i][0]) < 0)
			return -1;
	for (size_t i = 0; i < COUNT_OF(devices); i++)
		if (mknod(path_name(devices[i]), S_IFREG, 0) < 0 ||
		    syscall(SYS_mount, devices[i], path_name(devices[i]), NULL, MS_BIND, NULL) < 0)
			return -1;
	return attach(new_tree("devpts", pts, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC), root,
		      "/dev/pts");
}

/* Makes one more mount in the tree at root. Sources are taken from this process's own root. */
static int apply_step(int root, const struct mount_step *step)
{
	if (step->in_tmpfs && create_target(root, step) < 0)
		return -1;
	if (step->kind != MOUNT_LINK && attach(tree_for(step), root, step->path) < 0)
		return -1;
	return step->kind == MOUNT_DEV ? fill_dev(root) : 0;
}

static int make_read_only(int root, const char *path)
{
	int tree = path_open(root, path);

	return tree < 0 ? -1 : closing(tree, set_attributes(tree, 0, MOUNT_ATTR_RDONLY));
}

/* Keeps the mounts that the host adds later out of this process's tree. */
static int isolate_mounts(void)
{
	return (int)syscall(SYS_mount, NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL);
}

/* Makes device nodes and /proc's controls read-only: uid 0 needs no capability to change them. */
static int seal_system(void)
{
	for (size_t i = 0; i < COUNT_OF(devices); i++)
		if (make_read_only(AT_FDCWD, devices[i]) < 0)
			return -1;
	for (size_t i = 0; i < COUNT_OF(kernel_controls); i++) {
		int tree = copy_tree(AT_FDCWD, kernel_controls[i], READ_ONLY);

		if (attach(tree, AT_FDCWD, kernel_controls[i]) < 0 && errno != ENOENT)
			return -1;
	}
	return 0;
}

/*
 * The new tree is mounted over "/". This process's root stays the host's until the end, so
 * sources are found there, untouched by earlier steps.
 */
static void build_tree(const struct mount_list *mounts)
{
	const struct mount_step *step, *end = mounts->steps + mounts->count;
	struct error err;

	init_must(isolate_mounts(), "mount in a user namespace");
	int root = tree_for(mounts->steps);
	init_must(root < 0 ? -1 : attach(dup(root), AT_FDCWD, "/"), "mount the sandbox's root");
	for (step = mounts->steps + 1; step < end; step++) {
		if (apply_step(root, step) < 0) {
			error_fill(&err, errno, "cannot mount %s", step->path);
			init_fail(&err,
				  step->kind == MOUNT_OVERLAY ? FEATURE_OVERLAY : FEATURE_COUNT);
		}
	}
	for (step = mounts->steps; step < end; step++)
		if (step->kind == MOUNT_HIDE && step->has_inner)
			init_must(make_read_only(root, step->path), "seal a closed folder");
	init_must(fchdir(root) < 0 ? -1 : chroot("."), "enter the sandbox's root");
	close(root);
}

/* A mount can be copied only within one's own namespace, and the sandbox's hides the source. */
static int mount_copy(const char *path, const char *source)
{
	int owner = ioctl(STDIN_FILENO, NS_GET_USERNS), tree;

	if (owner < 0 || setns(owner, CLONE_NEWUSER) < 0 || unshare(CLONE_NEWNS) < 0 ||
	    (tree = copy_tree(AT_FDCWD, source, READ_ONLY)) < 0 ||
	    setns(STDIN_FILENO, CLONE_NEWNS) < 0)
		return -1;
	return attach(tree, STDOUT_FILENO, path);
}

/* Mounts in a running sandbox. stdin is its mount namespace and stdout its root. Exits with errno.
 */
int mount_job(char **args, struct error *err)
{
	const char *action = args[0];
	struct mount_step step = { .kind = text_is(action, "read-only") ? MOUNT_READ : MOUNT_HIDE,
				   .type = text_is(action, "hide-folder") ? S_IFDIR : S_IFREG };

	if (!action)
		return error_set(err, "the mount job needs an action");
	if (text_is(action, "copy") && args[1] && args[2])
		_exit(mount_copy(args[1], args[2]) < 0 ? errno : 0);
	if (sandbox_join(STDIN_FILENO, STDOUT_FILENO) < 0)
		_exit(errno);
	if (text_starts(action, "no-exec") && args[1]) {
		const uint64_t flags = MOUNT_ATTR_NOEXEC |
				       (text_ends(action, "-links") ? MOUNT_ATTR_NOSYMFOLLOW : 0);

		_exit(set_attributes(path_open(AT_FDCWD, args[1]), AT_RECURSIVE, flags) < 0 ? errno
											    : 0);
	}
	step.path = step.source = args[1];
	if (step.path)
		_exit(apply_step(AT_FDCWD, &step) < 0 ? errno : 0);
	if (isolate_mounts() < 0 || (text_is(action, "seal-system") && seal_system() < 0))
		_exit(errno);
	_exit(0);
}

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

static void set_up_namespaces(const struct init_setup *setup, uid_t uid, gid_t gid)
{
	init_must(map_own_ids(uid, gid), "use a user namespace");
	if (setup->own_network)
		init_must(make_network(), "make a network namespace");
	init_must(hide_arguments(), "hide the launcher's arguments");
	build_tree(&setup->mounts);
	if (uid == 0 && !setup->escalated)
		init_must(seal_system(), "make the kernel's controls read-only");
}

/* The caller has no other thread. */
static pid_t clone_init(const struct init_setup *setup, struct error *err)
{
	unsigned long namespaces = CLONE_NEWUSER | CLONE_NEWNS |
				   (setup->escalated ? 0 : CLONE_NEWIPC) |
				   (setup->own_pids ? CLONE_NEWPID : 0);
	uid_t uid = geteuid();
	gid_t gid = getegid();
	sigset_t all, before;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	pid_t pid = (pid_t)syscall(SYS_clone, (setup->confined ? namespaces : 0) | SIGCHLD, NULL,
				   NULL, NULL, NULL);
	if (pid != 0) {
		sigprocmask(SIG_SETMASK, &before, NULL);
		return pid < 0 ? error_errno(err, "cannot make a user namespace") : pid;
	}
	init_keep_only(setup->channel);
	if (setup->confined)
		set_up_namespaces(setup, uid, gid);
	init_run(setup);
}

int native_start(struct sandbox_private *state, const struct init_setup *setup, struct error *err)
{
	if (!__libc_single_threaded)
		return backend_spawn_init(
			state, setup, (char *[]){ PROGRAM_SELF, BACKEND_JOB, "native", NULL }, err);
	state->child = clone_init(setup, err);
	return state->child < 0 ? -1 : 0;
}

/* Stays as init's parent, so that the launcher has one child to wait for. */
int native_job(char **args, struct error *err)
{
	struct init_setup setup;

	(void)args;
	if (init_setup_receive(&setup, err) < 0)
		return -1;
	if (clone_init(&setup, err) < 0)
		init_fail(err, FEATURE_COUNT);
	close_range(0, ~0U, 0);
	wait(NULL);
	_exit(0);
}
