#include "sandbox/supervisor/broker/pinned_path.h"

#include "sandbox/plan/plan.h"

#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

void pinned_path_release(struct pinned_path *pinned)
{
	fd_close(pinned->folder);
	fd_close(pinned->file);
	pinned->folder = pinned->file = -1;
}

bool pinned_path_exists(const struct pinned_path *pinned)
{
	return pinned->file >= 0;
}

bool pinned_path_is(const struct pinned_path *pinned, mode_t type)
{
	return pinned_path_exists(pinned) && (pinned->stat.stx_mode & S_IFMT) == type;
}

bool pinned_path_shares_mount(const struct pinned_path *pinned, const struct pinned_path *other)
{
	struct statx a, b;

	return statx(pinned->folder, "", AT_EMPTY_PATH, STATX_MNT_ID, &a) == 0 &&
	       statx(other->folder, "", AT_EMPTY_PATH, STATX_MNT_ID, &b) == 0 &&
	       a.stx_mnt_id == b.stx_mnt_id;
}

/* Takes folder. */
static int pin(struct pinned_path *pinned, int folder)
{
	pinned->folder = folder;
	if (folder < 0)
		return -1;
	pinned->file = openat(folder, pinned->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (pinned->file < 0)
		return errno == ENOENT ? 0 : -1;
	return statx(pinned->file, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &pinned->stat);
}

static bool same_file(int one, int other)
{
	struct stat a, b;

	if (one < 0 || other < 0)
		return one == other;
	return fstat(one, &a) == 0 && fstat(other, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

/* The host's file counts only if it is the very one that the sandbox is shown, or a copy of. */
static enum pinned_path_side pin_on_host(struct pinned_path *pinned, const char *folder,
					 const struct plan *plan)
{
	const struct plan_entry *entry = plan_entry_for(plan, pinned->path);
	struct pinned_path shown = *pinned;

	pinned->file = -1;
	bool same = pin(pinned, path_open(AT_FDCWD, folder)) == 0 &&
		    same_file(pinned->folder, shown.folder);
	const bool same_inode = same_file(pinned->file, shown.file);
	pinned->is_copy = same && plan->dotfiles && pinned_path_is(pinned, S_IFREG) &&
			  pinned_path_is(&shown, S_IFREG) &&
			  (entry->dotfile || (!same_inode && !entry->source &&
					      shown.stat.stx_attributes & STATX_ATTR_MOUNT_ROOT));
	pinned_path_release(&shown);
	return (same && same_inode) || pinned->is_copy ? PINNED_OUTSIDE : PINNED_FOREIGN;
}

static enum pinned_path_side find_side(struct pinned_path *pinned, const char *folder, int root,
				       const struct plan *plan)
{
	enum plan_access access = plan_access(plan, pinned->path);
	struct statfs mount;

	if (access == PLAN_CLOSED)
		return PINNED_CLOSED;
	if (!*pinned->name || pin(pinned, path_open(root, folder)) < 0 ||
	    fstatfs(pinned_path_exists(pinned) ? pinned->file : pinned->folder, &mount) < 0 ||
	    mount.f_type == PROC_SUPER_MAGIC)
		return PINNED_FOREIGN;
	if (mount.f_flags & ST_RDONLY || plan_entry_for(plan, pinned->path)->guarded)
		return pin_on_host(pinned, folder, plan);
	/* Only the caller's own mount namespace keeps a mount point from being removed. */
	if (access != PLAN_WRITE || (pinned->stat.stx_attributes & STATX_ATTR_MOUNT_ROOT))
		return PINNED_FOREIGN;
	return PINNED_INSIDE;
}

void pinned_path_init(struct pinned_path *pinned, const char *path, int root,
		      const struct plan *plan)
{
	char *folder = path_resolve(path, "..");

	*pinned = (struct pinned_path){
		.path = path, .name = path_name(path), .folder = -1, .file = -1
	};
	pinned->side = find_side(pinned, folder, root, plan);
	free(folder);
}
