#include "sandbox/backend/mount_apply.h"

#include "policy/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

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

	if (fd >= 0)
		close(fd);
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

int mount_apply_step(int root, const struct mount_step *step)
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

int mount_apply_isolate(void)
{
	return (int)syscall(SYS_mount, NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL);
}

int mount_apply_seal_system(void)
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
int mount_apply_all(const struct mount_list *mounts, const struct mount_step **failed,
		    struct error *err)
{
	int root;

	if (mount_apply_isolate() < 0)
		return error_errno(err, "cannot mount in a user namespace");
	root = tree_for(&mounts->steps[0]);
	if (root < 0 || attach(dup(root), AT_FDCWD, "/") < 0)
		return error_errno(err, "cannot mount the sandbox's root");
	for (size_t i = 1; i < mounts->count; i++) {
		if (mount_apply_step(root, &mounts->steps[i]) < 0) {
			*failed = &mounts->steps[i];
			return error_errno(err, "cannot mount %s", mounts->steps[i].path);
		}
	}
	for (size_t i = 0; i < mounts->count; i++)
		if (mounts->steps[i].kind == MOUNT_HIDE && mounts->steps[i].has_inner &&
		    make_read_only(root, mounts->steps[i].path) < 0)
			return error_errno(err, "cannot seal %s", mounts->steps[i].path);
	if (fchdir(root) < 0 || chroot(".") < 0)
		return error_errno(err, "cannot enter the sandbox's root");
	return close(root);
}
