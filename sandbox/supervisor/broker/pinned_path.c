#include "sandbox/supervisor/broker/pinned_path.h"

#include "policy/base/path.h"
#include "sandbox/plan/plan.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

void place_release(struct place *place)
{
	if (place->folder >= 0)
		close(place->folder);
	if (place->file >= 0)
		close(place->file);
	place->folder = place->file = -1;
}

bool place_exists(const struct place *place)
{
	return place->file >= 0;
}

bool place_is(const struct place *place, mode_t type)
{
	return place_exists(place) && (place->stat.stx_mode & S_IFMT) == type;
}

bool place_shares_mount(const struct place *place, const struct place *other)
{
	struct statx a, b;

	return statx(place->folder, "", AT_EMPTY_PATH, STATX_MNT_ID, &a) == 0 &&
	       statx(other->folder, "", AT_EMPTY_PATH, STATX_MNT_ID, &b) == 0 &&
	       a.stx_mnt_id == b.stx_mnt_id;
}

int place_identify(int folder, const char *name, char identity[PLACE_IDENTITY_SIZE])
{
	struct statx stat;

	if (statx(folder, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, STATX_INO | STATX_BTIME,
		  &stat))
		return -1;
	snprintf(identity, PLACE_IDENTITY_SIZE, "%x:%x:%llx:%llx.%x", stat.stx_dev_major,
		 stat.stx_dev_minor, stat.stx_ino, (unsigned long long)stat.stx_btime.tv_sec,
		 stat.stx_btime.tv_nsec);
	return 0;
}

/* Takes folder. */
static int pin(struct place *place, int folder)
{
	place->folder = folder;
	if (folder < 0)
		return -1;
	place->file = openat(folder, place->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (place->file < 0)
		return errno == ENOENT ? 0 : -1;
	return statx(place->file, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &place->stat);
}

static bool same_file(int one, int other)
{
	struct stat a, b;

	if (one < 0 || other < 0)
		return one == other;
	return fstat(one, &a) == 0 && fstat(other, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

/* The host's place counts only if it is the very one that the sandbox is shown. */
static enum place_side pin_on_host(struct place *place, const char *folder)
{
	struct place shown = *place;
	bool same;

	place->file = -1;
	same = pin(place, path_open(AT_FDCWD, folder)) == 0 &&
	       same_file(place->folder, shown.folder) && same_file(place->file, shown.file);
	place_release(&shown);
	return same ? PLACE_OUTSIDE : PLACE_FOREIGN;
}

static enum place_side find_side(struct place *place, const char *folder, const struct view *view,
				 const struct plan *plan)
{
	enum plan_access access = plan_access(plan, place->path);
	struct statfs mount;

	if (access == PLAN_CLOSED)
		return PLACE_CLOSED;
	if (!*place->name || pin(place, path_open(view->root, folder)) < 0 ||
	    fstatfs(place_exists(place) ? place->file : place->folder, &mount) < 0 ||
	    mount.f_type == PROC_SUPER_MAGIC)
		return PLACE_FOREIGN;
	if (mount.f_flags & ST_RDONLY)
		return pin_on_host(place, folder);
	/* Only the caller's own mount namespace keeps a mount point from being removed. */
	if (access != PLAN_WRITE || (place->stat.stx_attributes & STATX_ATTR_MOUNT_ROOT))
		return PLACE_FOREIGN;
	return PLACE_INSIDE;
}

void place_init(struct place *place, const char *path, const struct view *view,
		const struct plan *plan)
{
	char *folder = path_resolve(path, "..");

	*place = (struct place){ .path = path, .name = path_name(path), .folder = -1, .file = -1 };
	place->side = find_side(place, folder, view, plan);
	place->placeholder = place->side == PLACE_OUTSIDE && place_is(place, S_IFDIR) &&
			     plan_is_placeholder(plan, path);
	free(folder);
}
