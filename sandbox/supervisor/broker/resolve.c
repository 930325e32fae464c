#include "sandbox/supervisor/broker/resolve.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "sandbox/supervisor/process.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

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
