#include "policy/base/real_path.h"

#include "policy/base/mem.h"
#include "policy/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static void walk(struct real_path *real, const char *path);

static void step(struct real_path *real, const char *name)
{
	char *next = path_resolve(real->path, name);
	struct stat status;
	uint32_t type = lstat(next, &status) == 0 ? status.st_mode & S_IFMT : 0;
	bool follow = type == S_IFLNK && real->links.count < REAL_PATH_MAX_LINKS;
	char *text = follow ? path_read_link(next) : NULL;

	if (text) {
		strlist_take(&real->links, next);
		walk(real, text);
		free(text);
		return;
	}
	free(real->path);
	real->path = next;
	real->type = type;
}

static void walk(struct real_path *real, const char *path)
{
	char *parts = mem_strdup(path), *rest = NULL;

	if (path[0] == '/')
		real->path[1] = '\0';
	real->type = S_IFDIR;
	for (char *name = strtok_r(parts, "/", &rest); name; name = strtok_r(NULL, "/", &rest))
		step(real, name);
	free(parts);
}

/* Most paths have no link in them, which one call can show. */
static bool find_directly(struct real_path *real, const char *base, const char *path)
{
	char *whole = path_resolve(base, path);
	int fd = path_open(AT_FDCWD, whole);
	struct stat status = { 0 };
	bool found = fd < 0 ? errno == ENOENT || errno == ENOTDIR
			    : fstat(fd, &status) == 0 && !S_ISLNK(status.st_mode);

	if (fd >= 0)
		close(fd);
	if (found)
		*real = (struct real_path){ .path = whole, .type = status.st_mode & S_IFMT };
	else
		free(whole);
	return found;
}

void real_path_init(struct real_path *real, const char *base, const char *path)
{
	if (!strstr(path, "..") && find_directly(real, base, path))
		return;
	*real = (struct real_path){ .path = mem_strdup(base ? base : "/") };
	walk(real, path);
}

void real_path_release(struct real_path *real)
{
	free(real->path);
	strlist_release(&real->links);
}

char *real_path_of(const char *base, const char *path)
{
	struct real_path real;

	real_path_init(&real, base, path);
	strlist_release(&real.links);
	return real.path;
}
