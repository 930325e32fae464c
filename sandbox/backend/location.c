#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "sandbox/backend/entries.h"
#include "sandbox/backend/mounter.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

char *location_link_text(const char *path)
{
	char text[PATH_MAX];
	ssize_t len = readlink(path, text, sizeof(text));

	return len < 0 ? NULL : mem_strndup(text, (size_t)len);
}

bool location_go_up(char *path)
{
	char *slash = strrchr(path, '/');

	if (!slash || path[1] == '\0')
		return false;
	slash[slash == path] = '\0';
	return true;
}

static void walk(struct location *location, const char *path);

static void step(struct location *location, const char *name)
{
	char *next = path_resolve(location->path, name);
	struct stat status;
	uint32_t type = lstat(next, &status) == 0 ? status.st_mode & S_IFMT : 0;
	bool follow = type == S_IFLNK && location->links.count < LOCATION_MAX_LINKS;
	char *text = follow ? location_link_text(next) : NULL;

	if (text) {
		strlist_take(&location->links, next);
		walk(location, text);
		free(text);
		return;
	}
	free(location->path);
	location->path = next;
	location->type = type;
}

static void walk(struct location *location, const char *path)
{
	char *parts = mem_strdup(path), *rest = NULL;

	if (path[0] == '/')
		location->path[1] = '\0';
	location->type = S_IFDIR;
	for (char *name = strtok_r(parts, "/", &rest); name; name = strtok_r(NULL, "/", &rest))
		step(location, name);
	free(parts);
}

/* Most paths have no link in them, which one call can show. */
static bool find_directly(struct location *location, const char *base, const char *path)
{
	char *whole = path_resolve(base, path);
	int fd = mounter_open(AT_FDCWD, whole);
	struct stat status = { 0 };
	bool found = fd < 0 ? errno == ENOENT || errno == ENOTDIR
			    : fstat(fd, &status) == 0 && !S_ISLNK(status.st_mode);

	if (fd >= 0)
		close(fd);
	if (found)
		*location = (struct location){ .path = whole, .type = status.st_mode & S_IFMT };
	else
		free(whole);
	return found;
}

void location_init(struct location *location, const char *base, const char *path)
{
	if (!strstr(path, "..") && find_directly(location, base, path))
		return;
	*location = (struct location){ .path = mem_strdup(base ? base : "/") };
	walk(location, path);
}

void location_release(struct location *location)
{
	free(location->path);
	strlist_release(&location->links);
}

char *location_path(const char *base, const char *path)
{
	struct location location;

	location_init(&location, base, path);
	strlist_release(&location.links);
	return location.path;
}
