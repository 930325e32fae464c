#include "sandbox/supervisor/broker/call_target.h"

#include "policy/base/real_path.h"
#include "sandbox/supervisor/broker/call.h"
#include "sandbox/supervisor/process.h"

static int look(int folder, const char *name, struct statx *stat)
{
	return statx(folder, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_STATX_DONT_SYNC,
		     STATX_TYPE | STATX_MNT_ID, stat);
}

int call_target_init_at(struct call_target *target, int folder, const char *name)
{
	char link[PROCESS_FD_PATH_SIZE];
	struct statx stat;

	*target = (struct call_target){ .folder = folder };
	if (folder >= 0 && look(folder, name, &stat) == 0)
		target->type = stat.stx_mode & S_IFMT;
	else if (folder < 0 || errno != ENOENT || look(folder, "", &stat) < 0)
		return -1;
	target->mount = stat.stx_mnt_id;
	char *above = path_read_link(process_fd_path(folder, link));
	target->too_long = !above && errno == ENAMETOOLONG;
	if (above && above[0] == '/')
		target->path = mem_printf("%s/%s", above[1] ? above : "", name);
	target->is_mounted = target->path && S_ISREG(target->type) &&
			     stat.stx_attributes & STATX_ATTR_MOUNT_ROOT;
	if (target->is_mounted) {
		close(folder);
		target->folder = path_open(AT_FDCWD, above);
	}
	free(above);
	return 0;
}

void call_target_init(struct call_target *target, int root, const char *path)
{
	char *folder = path ? path_resolve(path, "..") : NULL;

	*target = CALL_TARGET_INIT;
	if (path)
		(void)!call_target_init_at(target, path_open(root, folder), path_name(path));
	free(folder);
}

int call_target_init_as_caller(struct call_target *target, int root,
			       const struct trapped_call *call, size_t index)
{
	const struct call_path *given = &call->paths[index];
	const bool follows = index == 0 && given->text[0] && call_follows(call);

	errno = 0;
	char *text = call_absolute_path(call, given);
	const bool hidden = !text && errno == EACCES && given->text[0];
	const bool too_long = !text && errno == ENAMETOOLONG;
	char *path = text ? real_path_for_thread(root, call->thread, text, follows) : NULL;
	call_target_init(target, root, path);
	if (too_long || (path && !target->path && strlen(path) >= PATH_MAX))
		*target = (struct call_target){ NULL, target->folder, S_IFREG, .too_long = true };
	free(path);
	free(text);
	return hidden ? -1 : 0;
}

void call_target_release(struct call_target *target)
{
	free(target->path);
	fd_close(target->folder);
	*target = CALL_TARGET_INIT;
}
