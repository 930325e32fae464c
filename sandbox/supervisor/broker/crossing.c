#include "sandbox/supervisor/broker/crossing.h"

#include "sandbox/plan/plan.h"
#include "sandbox/supervisor/process.h"

#include <sys/xattr.h>

static int add_change(struct crossing *crossing, struct file_change change)
{
	if (change.pinned->side == PINNED_OUTSIDE)
		crossing->changes[crossing->change_count++] = change;
	return 0;
}

static int add_existing(struct crossing *crossing, enum file_op op,
			const struct pinned_path *pinned)
{
	if (!pinned_path_exists(pinned))
		return -ENOENT;
	return add_change(crossing, (struct file_change){ .op = op, .pinned = pinned });
}

static int add_new(struct crossing *crossing, struct file_change new)
{
	new.op = FILE_CREATE;
	return pinned_path_exists(new.pinned) ? -EEXIST : add_change(crossing, new);
}

static int settle_open(struct crossing *crossing, const struct pinned_path *pinned, int flags)
{
	/* Programs fall back to a named file, which a record can speak of. */
	if ((flags & O_TMPFILE) == O_TMPFILE)
		return -EOPNOTSUPP;
	if (flags & O_DIRECTORY)
		return CALL_CONTINUE;
	if ((flags & O_CREAT) && !pinned_path_exists(pinned))
		return add_change(crossing,
				  (struct file_change){ .op = FILE_CREATE, .pinned = pinned });
	if (pinned_path_exists(pinned) && !(~flags & (O_CREAT | O_EXCL)))
		return -EEXIST;
	/* Only regular files are handed over: a folder's descriptor would open all below it. */
	if (pinned_path_exists(pinned) &&
	    (!pinned_path_is(pinned, S_IFREG) || !(flags & (O_ACCMODE | O_TRUNC))))
		return CALL_CONTINUE;
	return add_existing(crossing, FILE_WRITE, pinned);
}

static int settle_unlink(struct crossing *crossing, const struct pinned_path *pinned, int flags)
{
	if (pinned_path_exists(pinned) &&
	    pinned_path_is(pinned, S_IFDIR) != !!(flags & AT_REMOVEDIR))
		return flags & AT_REMOVEDIR ? -ENOTDIR : -EISDIR;
	return add_existing(crossing, FILE_DELETE, pinned);
}

/* A second name is a lasting way to write the file, so none leads across the boundary. */
static int settle_link(struct crossing *crossing, const struct pinned_path *from,
		       const struct pinned_path *to)
{
	if (!pinned_path_exists(from))
		return -ENOENT;
	if (pinned_path_exists(to))
		return -EEXIST;
	if (from->side != to->side || !pinned_path_shares_mount(from, to))
		return -EXDEV;
	if (pinned_path_is(from, S_IFDIR))
		return -EPERM;
	add_existing(crossing, FILE_WRITE, from);
	return add_new(
		crossing,
		(struct file_change){ .pinned = to, .redirects = !pinned_path_is(from, S_IFREG) });
}

static int settle_rename(struct crossing *crossing, const struct pinned_path *from,
			 const struct pinned_path *to, const struct plan *plan)
{
	const bool folder = pinned_path_is(from, S_IFDIR), regular = pinned_path_is(from, S_IFREG);
	const bool replaces = pinned_path_exists(to);
	const int flags = crossing->call->flags;

	if (flags & ~RENAME_NOREPLACE)
		return -EINVAL;
	if (!pinned_path_exists(from))
		return -ENOENT;
	if (pinned_path_exists(to) && flags)
		return -EEXIST;
	if (path_within(to->path, from->path) != path_within(from->path, to->path))
		return path_within(to->path, from->path) ? -EINVAL : -ENOTEMPTY;
	if (replaces && folder != pinned_path_is(to, S_IFDIR))
		return folder ? -ENOTDIR : -EISDIR;
	/* On this error mv goes on file by file, and each file is judged where it lies. */
	if (from->side == to->side ? !pinned_path_shares_mount(from, to) : !regular)
		return -EXDEV;
	if (folder &&
	    (plan_has_entries_below(plan, from->path) || plan_has_entries_below(plan, to->path)))
		return -EXDEV;
	add_change(crossing, (struct file_change){ FILE_DELETE, from, folder, folder, NULL });
	return add_change(crossing, (struct file_change){ replaces ? FILE_WRITE : FILE_CREATE, to,
							  folder, !regular, NULL });
}

/* Copiers and installers give what is there already the metadata that it has. */
static bool changes_nothing(const struct trapped_call *call, const struct pinned_path *pinned)
{
	const struct statx *stat = &pinned->stat;
	const uint8_t *acl = call->bytes;
	char file[PROCESS_FD_PATH_SIZE];

	if (call->kind == CALL_CHMOD)
		return !S_ISLNK(stat->stx_mode) && !((call->mode ^ stat->stx_mode) & ALLPERMS);
	if (!S_ISDIR(stat->stx_mode))
		return false;
	if (call->kind == CALL_CHOWN)
		return call->numbers[0] == stat->stx_uid && call->numbers[1] == stat->stx_gid;
	if (call->kind == CALL_UTIMES)
		return call->times[1].tv_sec == stat->stx_mtime.tv_sec &&
		       call->times[1].tv_nsec == stat->stx_mtime.tv_nsec;
	process_fd_path(pinned->file, file);
	/* An ACL of three entries is only a mode. */
	return text_starts(call->text, "system.posix_acl_") &&
	       getxattr(file, call->text, NULL, 0) < 0 &&
	       (call->kind == CALL_REMOVEXATTR ||
		(text_is(call->text, "system.posix_acl_access") && call->byte_count == 28 &&
		 (acl[6] << 6 | acl[14] << 3 | acl[22]) == (stat->stx_mode & ACCESSPERMS)));
}

static int settle(struct crossing *crossing, const struct plan *plan)
{
	const struct trapped_call *call = crossing->call;
	const struct pinned_path *pinned = &crossing->paths[0];

	switch (call->kind) {
	case CALL_OPEN:
		return settle_open(crossing, pinned, call->flags);
	case CALL_MKDIR:
		return add_new(crossing, (struct file_change){ .pinned = pinned, .whole = true });
	case CALL_MKNOD:
		return S_ISFIFO(call->mode)
			       ? add_new(crossing, (struct file_change){ .pinned = pinned })
			       : CALL_CONTINUE;
	case CALL_SYMLINK:
		return add_new(crossing, (struct file_change){ .pinned = pinned,
							       .redirects = true,
							       .link = call->text });
	case CALL_LINK:
		return settle_link(crossing, pinned, pinned + 1);
	case CALL_RENAME:
		return settle_rename(crossing, pinned, pinned + 1, plan);
	case CALL_UNLINK:
		return settle_unlink(crossing, pinned, call->flags);
	case CALL_TRUNCATE:
		return add_existing(crossing, FILE_WRITE, pinned);
	case CALL_CHMOD:
	case CALL_CHOWN:
	case CALL_UTIMES:
	case CALL_SETXATTR:
	case CALL_REMOVEXATTR:
		return pinned_path_exists(pinned) && changes_nothing(call, pinned)
			       ? 0
			       : add_existing(crossing, FILE_METADATA, pinned);
	case CALL_ACCESS:
		return pinned_path_exists(pinned) ? 0 : -ENOENT;
	case CALL_CONNECT:
	case CALL_EXEC:
		break;
	}
	return -ENOSYS;
}

/* Resolving drops a final "/", "." or "..", on which the kernel would have failed these calls. */
static bool is_misspelt(const struct crossing *crossing, size_t index)
{
	const struct trapped_call *call = crossing->call;
	const struct pinned_path *pinned = &crossing->paths[index];
	const char *text = call->paths[index].text;
	bool moves = call->kind == CALL_UNLINK || call->kind == CALL_RENAME;
	size_t end = strlen(text), start;

	while (end > 0 && text[end - 1] == '/')
		end--;
	for (start = end; start > 0 && text[start - 1] == '.';)
		start--;
	if (moves && end - start <= 2 && (start == 0 || text[start - 1] == '/'))
		return true;
	if (!text[end] || call->kind == CALL_MKDIR || pinned_path_is(pinned, S_IFDIR))
		return false;
	return pinned_path_exists(pinned) || call->kind != CALL_RENAME ||
	       !pinned_path_is(&crossing->paths[0], S_IFDIR);
}

int crossing_init(struct crossing *crossing, const struct trapped_call *call, char *const *paths,
		  int root, const struct plan *plan)
{
	bool crosses = false, foreign = false;

	*crossing = (struct crossing){ .call = call };
	for (size_t i = 0; i < call->path_count; i++) {
		struct pinned_path *pinned = &crossing->paths[i];

		pinned_path_init(pinned, paths[i], root, plan);
		if (pinned->side == PINNED_CLOSED)
			crossing->closed = pinned->path;
		crosses |= pinned->side == PINNED_OUTSIDE;
		foreign |= pinned->side == PINNED_FOREIGN || is_misspelt(crossing, i);
	}
	if (crossing->closed || foreign || !crosses)
		return CALL_CONTINUE;
	int rc = settle(crossing, plan);
	/* A link put where a guarded path's folder belongs would choose what that path holds. */
	for (size_t i = 0; i < crossing->change_count; i++) {
		const struct file_change *change = &crossing->changes[i];

		if (change->redirects && plan_has_entries_below(plan, change->pinned->path)) {
			crossing->closed = change->pinned->path;
			return -EROFS;
		}
	}
	return rc;
}

void crossing_release(struct crossing *crossing)
{
	for (size_t i = 0; i < crossing->call->path_count; i++)
		pinned_path_release(&crossing->paths[i]);
}
