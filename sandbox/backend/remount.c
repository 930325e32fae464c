#include "sandbox/backend/remount.h"

#include "policy/base/path.h"
#include "sandbox/backend/mount_apply.h"
#include "sandbox/backend/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

/* Editors and git remove a file just before they write it anew. A placeholder must not race them.
 */
enum { VACANCY_GRACE_US = 20000, RESTORE_MAX_TRIES = 20 };

enum state { IN_FORCE, VACANT, EXPOSED, DIVERTED };

static int seal(bool system)
{
	return mount_apply_isolate() < 0 || (system && mount_apply_seal_system() < 0) ? -1 : 0;
}

/* The launcher's user owns the sandbox's user namespace, so a child of ours may join and mount. */
static int mount_inside(const struct mender *mender, const struct mount_step *step)
{
	bool system = geteuid() == 0 && !mender->plan->escalated;
	pid_t pid = native_fork(0);
	int status = 0;

	if (pid == 0) {
		if (sandbox_join(mender->mount_namespace, mender->root) < 0)
			_exit(errno);
		_exit((step ? mount_apply_step(AT_FDCWD, step) : seal(system)) < 0 ? errno : 0);
	}
	if (pid < 0 || TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return -1;
	errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
	return errno ? -1 : 0;
}

int remount_seal(const struct mender *mender, struct error *err)
{
	if (mount_inside(mender, NULL) < 0)
		return error_errno(err, "cannot seal the sandbox's mounts");
	return 0;
}

static enum state examine(const struct mender *mender, const struct plan_entry *entry,
			  uint32_t *type)
{
	int fd = path_open(mender->root, entry->path);
	struct statvfs mount = { 0 };
	struct statx status = { 0 };
	bool covered;

	if (fd < 0 && errno == ELOOP)
		return DIVERTED;
	if (fd < 0)
		return errno == ENOENT || errno == ENOTDIR || errno == EACCES ? VACANT : EXPOSED;
	statx(fd, "", AT_EMPTY_PATH, STATX_TYPE, &status);
	fstatvfs(fd, &mount);
	close(fd);
	*type = status.stx_mode & S_IFMT;
	covered = entry->access != PLAN_CLOSED || status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
	if (covered && mount.f_flag & ST_RDONLY)
		return IN_FORCE;
	/* The plan knows nothing of where a new link leads. */
	return *type == S_IFLNK && entry->type != S_IFLNK ? DIVERTED : EXPOSED;
}

/* If the folder around it is gone too, the user has removed the whole tree. */
static bool can_be_taken(const struct mender *mender, const struct plan_entry *entry)
{
	char *parent = path_resolve(entry->path, "..");
	bool exists = entry->type != 0 && placeholder_is_needed(mender->plan, entry) &&
		      access(parent, F_OK) == 0;

	free(parent);
	return exists;
}

static int restore(const struct mender *mender, const struct plan_entry *entry, struct error *err)
{
	struct mount_step step = { .kind = entry->access == PLAN_CLOSED ? MOUNT_HIDE : MOUNT_READ,
				   .path = entry->path,
				   .source = entry->path };

	for (int tries = 0; tries < RESTORE_MAX_TRIES; tries++) {
		switch (examine(mender, entry, &step.type)) {
		case IN_FORCE:
			return 0;
		case VACANT:
			if (!can_be_taken(mender, entry))
				return 0;
			usleep(VACANCY_GRACE_US);
			if (can_be_taken(mender, entry) &&
			    placeholders_hold(mender->placeholders, entry, &step.type, err) < 0)
				return -1;
			if (step.type == 0)
				return 0;
			break;
		case EXPOSED:
			if (mount_inside(mender, &step) < 0 && errno != ENOENT)
				return error_errno(err, "cannot protect %s", entry->path);
			break;
		case DIVERTED:
			return error_set(err, "cannot protect %s: it now leads through a link",
					 entry->path);
		}
	}
	return error_set(err, "cannot protect %s: it keeps changing", entry->path);
}

int remount_restore(const struct mender *mender, struct error *err)
{
	const struct plan *plan = mender->plan;

	for (size_t i = 0; i < plan->entry_count; i++)
		if (mount_list_restricts(plan, &plan->entries[i]) &&
		    restore(mender, &plan->entries[i], err) < 0)
			return -1;
	return 0;
}
