#include "policy/base/real_path.h"

#include <linux/magic.h>
#include <sys/statfs.h>

struct resolver {
	int root;
	pid_t thread; /* if set, whom /proc/self stands for */
	bool follow_last;
	struct buf path; /* so far, with no link in it; empty for the root */
	uint32_t type;
	struct strlist links;
	bool unreachable; /* the kernel would have failed on the way */
};

/*
 * The links below /proc/self are read as the thread's, and those of any process by their text. A
 * text that is no path, such as a pipe's, leads to no file.
 */
static bool examine_as_thread(struct resolver *resolver, char **text)
{
	static const char *const selves[] = { "/proc/self", "/proc/thread-self" };
	struct stat status;

	for (size_t i = 0; resolver->thread && i < COUNT_OF(selves); i++) {
		if (!path_within(resolver->path.data, selves[i]))
			continue;
		const char *rest = resolver->path.data + strlen(selves[i]);
		/* Its threads go by other numbers here, and share its folder and descriptors. */
		if (text_starts(rest, "/task/"))
			rest = strchrnul(rest + strlen("/task/"), '/');
		char *path = mem_printf("/proc/%d%s", resolver->thread, rest);
		resolver->type = lstat(path, &status) == 0 ? status.st_mode & S_IFMT : 0;
		errno = 0;
		*text = resolver->links.count < REAL_PATH_MAX_LINKS ? path_read_link(path) : NULL;
		/* The kernel spells no path that is too long, so another such stands for it. */
		if (!*text && errno == ENAMETOOLONG)
			*text = mem_printf("/%0*d", PATH_MAX, 0);
		free(path);
		return true;
	}
	return false;
}

/* Sets the type of what is at the path so far. Returns a link's text, or NULL. */
static char *examine(struct resolver *resolver, bool last)
{
	int fd =
		resolver->path.len < PATH_MAX ? path_open(resolver->root, resolver->path.data) : -1;
	char text[PATH_MAX];
	struct statfs mount;
	struct stat status;
	ssize_t len = 0;

	resolver->type = fd >= 0 && fstat(fd, &status) == 0 ? status.st_mode & S_IFMT : 0;
	if (resolver->type == S_IFLNK && (!last || resolver->follow_last)) {
		if (resolver->links.count < REAL_PATH_MAX_LINKS)
			len = readlinkat(fd, "", text, sizeof(text));
		resolver->unreachable |= len <= 0 || fstatfs(fd, &mount) < 0 ||
					 (!last && mount.f_type == PROC_SUPER_MAGIC);
	}
	fd_close(fd);
	return len > 0 ? mem_strndup(text, (size_t)len) : NULL;
}

static void drop_last_part(struct buf *path)
{
	const char *slash = path->len ? memrchr(path->data, '/', path->len) : NULL;

	if (slash)
		buf_set_len(path, (size_t)(slash - path->data));
}

static void walk(struct resolver *resolver, const char *path, bool last);

static void step(struct resolver *resolver, const char *name, bool last)
{
	bool is_dots = text_is(name, ".") || text_is(name, "..");

	resolver->unreachable |= resolver->type != S_IFDIR;
	/* Looking up "." shows whether the folder may be searched, which ".." needs too. */
	buf_printf(&resolver->path, "/%s", is_dots ? "." : name);
	char *target = NULL;
	if (!examine_as_thread(resolver, &target))
		target = examine(resolver, last);
	if (is_dots) {
		resolver->unreachable |= resolver->type != S_IFDIR;
		drop_last_part(&resolver->path);
		if (name[1])
			drop_last_part(&resolver->path);
		if (resolver->type != S_IFDIR && resolver->path.len > 0)
			free(examine(resolver, last));
	} else if (target) {
		strlist_add(&resolver->links, resolver->path.data);
		drop_last_part(&resolver->path);
		walk(resolver, target, last);
	}
	free(target);
}

/* Starts in a folder. last says that nothing follows this path. */
static void walk(struct resolver *resolver, const char *path, bool last)
{
	char *parts = mem_strdup(path), *rest = NULL, *next = strtok_r(parts, "/", &rest);

	if (path[0] == '/' && resolver->path.len > 0)
		buf_set_len(&resolver->path, 0);
	resolver->type = S_IFDIR;
	for (const char *name; (name = next);) {
		next = strtok_r(NULL, "/", &rest);
		step(resolver, name, last && !next);
	}
	free(parts);
}

static void resolve(struct real_path *real, struct resolver *resolver, const char *path)
{
	walk(resolver, path, true);
	if (resolver->path.len == 0) {
		buf_add_char(&resolver->path, '/');
		resolver->type = S_IFDIR;
	}
	*real = (struct real_path){ buf_take(&resolver->path), resolver->type, resolver->links };
}

/* Most paths have no link in them, which one call can show. */
static bool find_directly(struct real_path *real, const char *base, const char *path)
{
	char *whole = path_resolve(base, path);
	int fd = path_open(AT_FDCWD, whole);
	struct stat status = { 0 };
	bool found = fd < 0 ? errno == ENOENT || errno == ENOTDIR
			    : fstat(fd, &status) == 0 && !S_ISLNK(status.st_mode);

	fd_close(fd);
	if (found)
		*real = (struct real_path){ .path = whole, .type = status.st_mode & S_IFMT };
	else
		free(whole);
	return found;
}

void real_path_init(struct real_path *real, const char *base, const char *path)
{
	struct resolver resolver = { .root = AT_FDCWD, .follow_last = true };

	if (!strstr(path, "..") && find_directly(real, base, path))
		return;
	if (base && !text_is(base, "/"))
		buf_add_text(&resolver.path, base);
	resolve(real, &resolver, path);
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

char *real_path_in_root(int root, const char *path, bool follow)
{
	struct resolver resolver = { .root = root, .follow_last = follow };
	struct real_path real;

	resolve(&real, &resolver, path);
	strlist_release(&real.links);
	if (!resolver.unreachable)
		return real.path;
	free(real.path);
	return NULL;
}

char *real_path_for_thread(int root, pid_t thread, const char *path, bool follow)
{
	struct resolver resolver = { .root = root, .thread = thread, .follow_last = follow };
	struct real_path real;

	resolve(&real, &resolver, path);
	strlist_release(&real.links);
	return real.path;
}
