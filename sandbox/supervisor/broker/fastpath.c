#include "sandbox/supervisor/broker/fastpath.h"

#include "sandbox/backend/sandbox.h"

#include <linux/openat2.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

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
		/* In /proc, "self" would be the supervisor. */
		if (!line || !text_starts(line, "rw") || strstr(line, " - proc "))
			continue;
		fastpath->writable_mounts = mem_grow(fastpath->writable_mounts,
						     fastpath->mount_count, &capacity, sizeof(id));
		fastpath->writable_mounts[fastpath->mount_count++] = id;
	}
	buf_release(&table);
	free(path);
}

static bool is_writable(const struct fastpath *fastpath, uint64_t mount)
{
	for (size_t i = 0; i < fastpath->mount_count; i++)
		if (fastpath->writable_mounts[i] == mount)
			return true;
	return false;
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

/* This also lets the caller act on a file that it inherited, or that the broker opened. */
static bool descriptor_keeps_inside(const struct fastpath *fastpath,
				    const struct trapped_call *call, const char *name,
				    struct call_target *target)
{
	char *path = path_read_link(name);
	struct statfs mount;

	if (path && path[0] == '/' && !text_ends(path, " (deleted)"))
		call_target_init(target, fastpath->sandbox->root, path);
	free(path);
	return call->kind == CALL_TRUNCATE ||
	       (statfs(name, &mount) == 0 && !(mount.f_flags & ST_RDONLY));
}

/* An absolute link on the way leads to the host's mounts, none of which is known as writable. */
static bool path_keeps_inside(const struct fastpath *fastpath, const struct trapped_call *call,
			      size_t index, struct call_target *target)
{
	const struct call_path *path = &call->paths[index];
	char name[START_MAX_BYTES + PATH_MAX], *end = spell_start(name, call->thread, path);

	if (!path->text[0])
		return descriptor_keeps_inside(fastpath, call, name, target);
	end = stpcpy(stpcpy(end, "/"), path->text);
	const bool follows = end[-1] == '/' || (index == 0 && call_follows(call));
	while (end[-1] == '/')
		*--end = '\0';
	end = strrchr(name, '/');
	if (!end || text_is(end, "/.") || text_is(end, "/.."))
		return false;
	*end = '\0';
	const struct open_how how = { O_PATH | O_DIRECTORY | O_CLOEXEC,
				      .resolve = path->text[0] == '/' ? RESOLVE_NO_MAGICLINKS : 0 };
	int folder = (int)syscall(SYS_openat2, fastpath->sandbox->root, name, &how, sizeof(how));
	return call_target_init_at(target, folder, end + 1) == 0 &&
	       is_writable(fastpath, target->mount) && !(S_ISLNK(target->type) && follows);
}

bool fastpath_keeps_inside(struct fastpath *fastpath, const struct trapped_call *call,
			   struct call_target targets[2])
{
	if (!fastpath->listed)
		list_mounts(fastpath);
	for (size_t i = 0; i < call->path_count; i++)
		if (!path_keeps_inside(fastpath, call, i, &targets[i]))
			return false;
	return true;
}
