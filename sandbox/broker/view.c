#include "sandbox/broker/view.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "sandbox/backend/backend.h"
#include "sandbox/supervisor/process.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOUNTINFO_MAX_BYTES = 64 << 20, MAX_LINKS = 40 };

int view_init(struct view *view, const struct sandbox *sandbox, struct error *err)
{
	char *path = mem_printf("/proc/%d/mountinfo", sandbox->init), *line, *rest;
	struct buf table = BUF_INIT;
	int rc = buf_read_file(&table, path, MOUNTINFO_MAX_BYTES, err);
	size_t capacity = 0;

	/* A command can be over so soon that its mounts are gone. */
	if (rc < 0 && (err->code == ENOENT || err->code == EINVAL || err->code == ESRCH))
		rc = 0;
	*view = (struct view){ .root = sandbox->root };
	for (rest = table.data; rc == 0 && (line = strsep(&rest, "\n"));) {
		uint64_t id = strtoull(line, NULL, 10);

		for (int field = 1; field < 6; field++)
			strsep(&line, " ");
		if (!line || !text_starts(line, "rw"))
			continue;
		view->writable_mounts =
			mem_grow(view->writable_mounts, view->mount_count, &capacity, sizeof(id));
		view->writable_mounts[view->mount_count++] = id;
	}
	buf_release(&table);
	free(path);
	return rc;
}

void view_release(struct view *view)
{
	free(view->writable_mounts);
	*view = (struct view){ 0 };
}

static bool is_writable(const struct view *view, const struct statx *stat)
{
	for (size_t i = 0; i < view->mount_count; i++)
		if (view->writable_mounts[i] == stat->stx_mnt_id)
			return true;
	return false;
}

static int look(const struct view *view, const char *path, int flags, struct statx *stat)
{
	return statx(view->root, path, flags | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_MNT_ID, stat);
}

/* Such a call fails on a name that exists, so only the folder matters. */
static bool only_creates(const struct call *call)
{
	return call->kind == CALL_MKDIR || call->kind == CALL_SYMLINK ||
	       (call->kind == CALL_OPEN && !(~call->flags & (O_CREAT | O_EXCL)));
}

/* An absolute link on the way leads to the host's mounts, none of which is known as writable. */
static bool path_keeps_inside(const struct view *view, const struct call *call,
			      const struct call_path *path)
{
	char name[PATH_MAX + 64], *end;
	struct statfs mount;
	struct statx stat;

	if (path->text[0] == '/')
		end = stpcpy(name, ".");
	else if (path->folder == AT_FDCWD)
		end = name + snprintf(name, 64, "/proc/%d/cwd", call->thread);
	else
		end = name + snprintf(name, 64, "/proc/%d/fd/%d", call->thread, path->folder);
	/* This also lets the caller act on a file that it inherited, or that the broker opened. */
	if (!path->text[0])
		return statfs(name, &mount) == 0 && !(mount.f_flags & ST_RDONLY);
	end = stpcpy(stpcpy(end, "/"), path->text);
	if (!only_creates(call)) {
		if (look(view, name, AT_SYMLINK_NOFOLLOW, &stat) == 0)
			return is_writable(view, &stat) &&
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
	return look(view, name, 0, &stat) == 0 && is_writable(view, &stat);
}

bool view_keeps_inside(const struct view *view, const struct call *call)
{
	for (size_t i = 0; i < call->path_count; i++)
		if (!path_keeps_inside(view, call, &call->paths[i]))
			return false;
	return true;
}

char *view_spell(const struct call *call, const struct call_path *path)
{
	char name[32], *base, *text = NULL;

	if (path->text[0] == '/')
		return mem_strdup(path->text);
	snprintf(name, sizeof(name), "fd/%d", path->folder);
	base = process_link(call->thread, path->folder == AT_FDCWD ? "cwd" : name);
	if (base && base[0] == '/' && !text_ends(base, " (deleted)"))
		text = mem_printf("%s%s%s", base, path->text[0] ? "/" : "", path->text);
	free(base);
	return text;
}

static int open_path(int root, const char *path, int flags, uint64_t resolve)
{
	struct open_how how = { .flags = (unsigned)(O_PATH | O_CLOEXEC | flags),
				.resolve = resolve };
	int fd = -1;

	/* The kernel gives up on a ".." when anything at all is renamed at the same moment. */
	for (int attempt = 0; fd < 0 && attempt < 64 && (attempt == 0 || errno == EAGAIN);
	     attempt++)
		fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	return fd;
}

int view_open(const struct view *view, const char *path)
{
	return open_path(view->root, path, O_NOFOLLOW, RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);
}

int view_open_on_host(const char *path)
{
	return open_path(AT_FDCWD, path, O_NOFOLLOW, RESOLVE_NO_SYMLINKS);
}

const char *view_fd_path(int fd, char path[VIEW_FD_PATH_SIZE])
{
	snprintf(path, VIEW_FD_PATH_SIZE, "/proc/self/fd/%d", fd);
	return path;
}

static char *resolve_folder(const struct view *view, const char *text)
{
	int fd = open_path(view->root, text, O_DIRECTORY, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
	char name[32], *path;

	if (fd < 0)
		return NULL;
	snprintf(name, sizeof(name), "fd/%d", fd);
	path = process_link(getpid(), name);
	close(fd);
	return path;
}

/* Resolves all but the last part. Changes text. */
static char *resolve_parent(const struct view *view, char *text)
{
	char *end = text + strlen(text), *name, *folder, *path;

	while (end > text + 1 && end[-1] == '/')
		*--end = '\0';
	name = strrchr(text, '/') + 1;
	if (!*name || text_is(name, ".") || text_is(name, ".."))
		return resolve_folder(view, text);
	name[-1] = '\0';
	folder = resolve_folder(view, *text ? text : "/");
	path = folder ? mem_printf("%s/%s", folder[1] ? folder : "", name) : NULL;
	free(folder);
	return path;
}

/* Where a link leads, as an absolute text; NULL if path is no link. */
static char *read_link(const struct view *view, const char *path)
{
	int fd = view_open(view, path);
	char target[PATH_MAX];
	ssize_t len;

	if (fd < 0)
		return NULL;
	len = readlinkat(fd, "", target, sizeof(target) - 1);
	close(fd);
	if (len <= 0)
		return NULL;
	target[len] = '\0';
	if (target[0] == '/')
		return mem_strdup(target);
	return mem_printf("%.*s/%s", (int)(strrchr(path, '/') - path), path, target);
}

char *view_resolve(const struct view *view, const char *text, bool follow)
{
	char *next = mem_strdup(text);

	for (int links = 0; links <= MAX_LINKS; links++) {
		char *path = resolve_parent(view, next);

		free(next);
		next = path && follow ? read_link(view, path) : NULL;
		if (!next)
			return path;
		free(path);
	}
	free(next);
	return NULL;
}
