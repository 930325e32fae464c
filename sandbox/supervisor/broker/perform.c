/* The only code that changes files with the user's authority. It resolves no path. */
#include "sandbox/supervisor/broker/crossing.h"

#include "sandbox/supervisor/grant/grants.h"
#include "sandbox/supervisor/process.h"

#include <sched.h>
#include <sys/sendfile.h>
#include <sys/xattr.h>

#define PASSED_OPEN_FLAGS \
	(O_ACCMODE | O_APPEND | O_DIRECT | O_NOATIME | O_NONBLOCK | O_SYNC | O_TRUNC)
#define NEW_FILE_FLAGS (O_CREAT | O_EXCL | O_CLOEXEC)

static int result_of(int rc)
{
	return rc < 0 ? -errno : 0;
}

static int finish_making(int rc, const struct pinned_path *pinned, struct grants *grants)
{
	if (rc < 0)
		return -errno;
	grants_set_made(grants, pinned->folder, pinned->name, true);
	return 0;
}

static int finish_removing(int rc, const struct pinned_path *pinned, struct grants *grants)
{
	if (rc < 0)
		return -errno;
	if (pinned_path_is(pinned, S_IFDIR) || pinned->stat.stx_nlink == 1)
		grants_set_made(grants, pinned->file, "", false);
	return 0;
}

/* A file that was judged as new is never one that has appeared since. */
static int perform_open(const struct crossing *crossing, const char *file, struct grants *grants)
{
	const struct trapped_call *call = crossing->call;
	const struct pinned_path *pinned = &crossing->paths[0];
	const bool creates = crossing->changes[0].op == FILE_CREATE;
	int flags = call->flags & PASSED_OPEN_FLAGS, fd, rc;

	fd = creates ? openat(pinned->folder, pinned->name, flags | NEW_FILE_FLAGS, call->mode)
		     : open(file, flags | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	if (creates)
		grants_set_made(grants, fd, "", true);
	rc = call_answer_fd(call, fd);
	close(fd);
	return rc;
}

static int rename_entry(int folder, const char *name, const struct pinned_path *to, unsigned flags)
{
	int rc = renameat2(folder, name, to->folder, to->name, flags);

	/* NFS has no RENAME_NOREPLACE. The name was free when it was pinned a moment ago. */
	if (rc < 0 && errno == EINVAL && flags)
		rc = renameat(folder, name, to->folder, to->name);
	return rc;
}

static int copy_file(const struct pinned_path *from, const char *file, int out)
{
	const struct timespec times[2] = {
		{ from->stat.stx_atime.tv_sec, from->stat.stx_atime.tv_nsec },
		{ from->stat.stx_mtime.tv_sec, from->stat.stx_mtime.tv_nsec },
	};
	int in = open(file, O_RDONLY | O_CLOEXEC), rc = 0;
	ssize_t sent;

	if (in < 0)
		return -errno;
	while ((sent = sendfile(out, in, NULL, 1 << 30)) > 0)
		;
	if (sent < 0 || fchmod(out, from->stat.stx_mode & ACCESSPERMS) < 0 ||
	    futimens(out, times) < 0 || fsync(out) < 0)
		rc = -errno;
	close(in);
	return rc;
}

/*
 * A file crosses the boundary as a copy. The file itself would bring along its other names and
 * open descriptors, through which the sandbox could write outside for ever after.
 */
static int move_across(const struct pinned_path *from, const char *file,
		       const struct pinned_path *to, unsigned flags, struct grants *grants)
{
	char name[32] = ".approvd-";
	int out, rc;

	hash_random(name + strlen(name), sizeof(name) - strlen(name));
	out = openat(to->folder, name, O_WRONLY | NEW_FILE_FLAGS, 0600);
	if (out < 0)
		return -errno;
	rc = copy_file(from, file, out);
	if (rc == 0)
		rc = result_of(rename_entry(to->folder, name, to, flags));
	if (rc == 0 && to->side == PINNED_OUTSIDE && flags)
		grants_set_made(grants, out, "", true);
	close(out);
	if (rc == 0)
		return finish_removing(unlinkat(from->folder, from->name, 0), from, grants);
	unlinkat(to->folder, name, 0);
	return rc;
}

static int perform_rename(const struct crossing *crossing, const char *file, struct grants *grants)
{
	const struct pinned_path *from = &crossing->paths[0], *to = &crossing->paths[1];
	unsigned flags = pinned_path_exists(to) ? 0 : RENAME_NOREPLACE;

	if (from->side != to->side)
		return move_across(from, file, to, flags, grants);
	return result_of(rename_entry(from->folder, from->name, to, flags));
}

static int adopt_umask(const struct trapped_call *call)
{
	long mask = process_status(call->thread, "Umask", 8);

	if (mask < 0 || unshare(CLONE_FS) < 0)
		return -1;
	umask((mode_t)mask);
	return 0;
}

int crossing_perform(const struct crossing *crossing, struct grants *grants)
{
	const struct trapped_call *call = crossing->call;
	const struct pinned_path *pinned = &crossing->paths[0], *to = &crossing->paths[1];
	const int folder = pinned->folder;
	char file[PROCESS_FD_PATH_SIZE];

	if (!crossing->change_count && call->kind != CALL_ACCESS)
		return 0;
	process_fd_path(pinned->file, file);
	if (adopt_umask(call) < 0 || !call_is_waiting(call))
		return -EROFS;
	switch (call->kind) {
	case CALL_OPEN:
		return perform_open(crossing, file, grants);
	case CALL_MKDIR:
		return finish_making(mkdirat(folder, pinned->name, call->mode), pinned, grants);
	case CALL_MKNOD:
		return finish_making(mkfifoat(folder, pinned->name, call->mode & ALLPERMS), pinned,
				     grants);
	case CALL_SYMLINK:
		return finish_making(symlinkat(call->text, folder, pinned->name), pinned, grants);
	case CALL_LINK:
		return result_of(linkat(AT_FDCWD, file, to->folder, to->name, AT_SYMLINK_FOLLOW));
	case CALL_RENAME:
		return perform_rename(crossing, file, grants);
	case CALL_UNLINK:
		return finish_removing(unlinkat(folder, pinned->name, call->flags), pinned, grants);
	case CALL_TRUNCATE:
		return result_of(truncate(file, (off_t)call->numbers[0]));
	case CALL_CHMOD:
		return pinned_path_is(pinned, S_IFLNK) ? -EOPNOTSUPP
						       : result_of(chmod(file, call->mode));
	case CALL_CHOWN:
		return result_of(chown(file, (uid_t)call->numbers[0], (gid_t)call->numbers[1]));
	case CALL_UTIMES:
		return result_of(utimensat(AT_FDCWD, file, call->times, 0));
	case CALL_SETXATTR:
		return result_of(setxattr(file, call->text, call->bytes, call->byte_count,
					  (int)call->numbers[0]));
	case CALL_REMOVEXATTR:
		return result_of(removexattr(file, call->text));
	case CALL_ACCESS:
		return result_of(access(file, (int)call->mode));
	case CALL_CONNECT:
	case CALL_EXEC:
		break;
	}
	return -ENOSYS;
}
