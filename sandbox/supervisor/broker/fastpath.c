#include "sandbox/supervisor/broker/fastpath.h"

#include "sandbox/backend/sandbox.h"

#include <sys/statfs.h>
#include <sys/statvfs.h>

enum { MOUNTINFO_MAX_BYTES = 64 << 20, START_MAX_BYTES = 64 };

/* If they cannot be read none is known as writable, and each call takes the slow way. */
static void list_mounts(struct fastpath *fastpath)
{
	char *path = mem_printf("/proc/%d/mountinfo", fastpath->sandbox->init), *line, *rest;
	struct buf table = BUF_INIT;
	int rc = buf_read_file(&table, path, MOUNTINFO_MAX_BYTES, ERROR_IGNORED);
	size_t capacity = 0;

	fastpath->listed = true;
	for (rest = table.data; rc == 0 && (line = strsep(&rest, "\n"));) {
		uint64_t id = strtoull(line, NULL, 10);

		for (int field = 1; field < 6; field++)
			strsep(&line, " ");
		if (!line || !text_starts(line, "rw"))
			continue;
		fastpath->writable_mounts = mem_grow(fastpath->writable_mounts,
						     fastpath->mount_count, &capacity, sizeof(id));
		fastpath->writable_mounts[fastpath->mount_count++] = id;
	}
	buf_release(&table);
	free(path);
}

static bool is_writable(const struct fastpath *fastpath, const struct statx *stat)
{
	for (size_t i = 0; i < fastpath->mount_count; i++)
		if (fastpath->writable_mounts[i] == stat->stx_mnt_id)
			return true;
	return false;
}

static int look(int folder, const char *path, int flags, struct statx *stat)
{
	return statx(folder, path, flags | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_MNT_ID, stat);
}

/* Such a call fails on a name that exists, so only the folder matters. */
static bool only_creates(const struct trapped_call *call)
{
	return call->kind == CALL_MKDIR || call->kind == CALL_SYMLINK ||
	       (call->kind == CALL_OPEN && !(~call->flags & (O_CREAT | O_EXCL)));
}

/* Writes where the path starts, and returns the end of that text. */
static char *spell_start(char *name, pid_t thread, const struct call_path *path)
{
	if (path->text[0] == '/')
		return stpcpy(name, ".");
	if (path->folder == AT_FDCWD)
		return name + snprintf(name, START_MAX_BYTES, "/proc/%d/cwd", thread);
	return name + snprintf(name, START_MAX_BYTES, "/proc/%d/fd/%d", thread, path->folder);
}

/* An absolute link on the way leads to the host's mounts, none of which is known as writable. */
static bool path_keeps_inside(const struct fastpath *fastpath, const struct trapped_call *call,
			      const struct call_path *path)
{
	char name[START_MAX_BYTES + PATH_MAX], *end = spell_start(name, call->thread, path);
	struct statfs mount;
	struct statx stat;

	/* This also lets the caller act on a file that it inherited, or that the broker opened. */
	if (!path->text[0])
		return statfs(name, &mount) == 0 && !(mount.f_flags & ST_RDONLY);
	end = stpcpy(stpcpy(end, "/"), path->text);
	if (!only_creates(call)) {
		if (look(fastpath->sandbox->root, name, AT_SYMLINK_NOFOLLOW, &stat) == 0)
			return is_writable(fastpath, &stat) &&
			       !(S_ISLNK(stat.stx_mode) && call_follows(call));
		if (errno != ENOENT)
			return false;
	}
	while (end[-1] == '/')
		*--end = '\0';
	end = strrchr(name, '/');
	if (!end)
		return false;
	*end = '\0';
	return look(fastpath->sandbox->root, name, 0, &stat) == 0 && is_writable(fastpath, &stat);
}

bool fastpath_keeps_inside(struct fastpath *fastpath, const struct trapped_call *call)
{
	if (!fastpath->listed)
		list_mounts(fastpath);
	for (size_t i = 0; i < call->path_count; i++)
		if (!path_keeps_inside(fastpath, call, &call->paths[i]))
			return false;
	return true;
}
