#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "sandbox/backend/entries.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

char *place_link_text(const char *path)
{
	char text[PATH_MAX];
	ssize_t len = readlink(path, text, sizeof(text));

	return len < 0 ? NULL : mem_strndup(text, (size_t)len);
}

bool place_go_up(char *path)
{
	char *slash = strrchr(path, '/');

	if (!slash || path[1] == '\0')
		return false;
	slash[slash == path] = '\0';
	return true;
}

static void walk(struct place *place, const char *path);

static void step(struct place *place, const char *name)
{
	char *next = path_resolve(place->path, name);
	struct stat status;
	uint32_t type = lstat(next, &status) == 0 ? status.st_mode & S_IFMT : 0;
	bool follow = type == S_IFLNK && place->links.count < PLACE_MAX_LINKS;
	char *text = follow ? place_link_text(next) : NULL;

	if (text) {
		strlist_take(&place->links, next);
		walk(place, text);
		free(text);
		return;
	}
	free(place->path);
	place->path = next;
	place->type = type;
}

static void walk(struct place *place, const char *path)
{
	char *parts = mem_strdup(path), *rest = NULL;

	if (path[0] == '/')
		place->path[1] = '\0';
	place->type = S_IFDIR;
	for (char *name = strtok_r(parts, "/", &rest); name; name = strtok_r(NULL, "/", &rest))
		step(place, name);
	free(parts);
}

void place_init(struct place *place, const char *base, const char *path)
{
	*place = (struct place){ .path = mem_strdup(base ? base : "/") };
	walk(place, path);
}

void place_release(struct place *place)
{
	free(place->path);
	strlist_release(&place->links);
}

char *place_path(const char *base, const char *path)
{
	struct place place;

	place_init(&place, base, path);
	strlist_release(&place.links);
	return place.path;
}
