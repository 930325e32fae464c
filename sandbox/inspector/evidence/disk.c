#include "sandbox/inspector/evidence/disk.h"

#include "policy/base/program.h"
#include "policy/base/real_path.h"

#include <glob.h>

enum { PATTERN_MAX_LEVELS = 3 };

enum plan_access disk_access(const struct evidence_view *view, const char *path)
{
	/* /proc/self would be the process that looks, with its environment. */
	if (path_within(path, "/proc") || path_within(path, "/sys"))
		return PLAN_CLOSED;
	if (!view)
		return PLAN_READ;
	if (!view->private_path || (plan_entry_for(view->plan, path)->origin != ORIGIN_CACHE &&
				    !path_within(path, "/dev/shm")))
		return plan_access(view->plan, path);
	if (!*view->private_path)
		*view->private_path = mem_strdup(path);
	return PLAN_CLOSED;
}

char *disk_real_path(const struct evidence_view *view, const char *path)
{
	struct real_path real;
	char *result = NULL;

	real_path_init(&real, NULL, path);
	for (size_t i = 0; i < real.links.count && !result; i++)
		if (disk_access(view, real.links.items[i]) == PLAN_CLOSED)
			result = mem_strdup(real.links.items[i]);
	result = result ? result : mem_strdup(real.path);
	real_path_release(&real);
	return result;
}

char *disk_path(const char *cwd, const struct word *word)
{
	if (word->flags & WORD_UNKNOWN)
		return NULL;
	if (!(word->flags & WORD_HOME))
		return *word->text == '/' ? mem_strdup(word->text)
		       : cwd              ? mem_printf("%s/%s", cwd, word->text)
					  : NULL;
	if (!text_is(word->text, "~") && !text_starts(word->text, "~/"))
		return NULL;
	char *home = path_home();
	char *path = mem_printf("%s%s", home, word->text + 1);
	free(home);
	return path;
}

/* Each level of a pattern multiplies the folders that are listed. */
static bool is_shallow(const char *pattern)
{
	int levels = 0;

	for (const char *at = pattern; (at = strpbrk(at, "*?[")); at += strcspn(at, "/"))
		levels++;
	return levels <= PATTERN_MAX_LEVELS;
}

char *disk_real_folder(const struct evidence_view *view, const char *path)
{
	char *folder = mem_strndup(path, (size_t)(path_name(path) - path));
	char *real = disk_real_path(view, folder);

	free(folder);
	return real;
}

/* Only the last bytes of path are a pattern: the folder before them may have any name. */
static void match(const char *path, size_t pattern_len, glob_t *found)
{
	const char *start = path + strlen(path) - pattern_len;
	struct buf pattern = BUF_INIT;

	for (const char *at = path; *at; at++) {
		if (*at == '\\' || (at < start && strchr("*?[", *at)))
			buf_add_char(&pattern, '\\');
		buf_add_char(&pattern, *at);
	}
	glob(pattern.data, 0, NULL, found);
	buf_release(&pattern);
}

bool disk_expand(const struct evidence_view *view, const char *cwd, const struct word *word,
		 struct strlist *paths)
{
	char *path = disk_path(cwd, word);
	bool is_pattern = path && word->flags & WORD_GLOB,
	     whole = !is_pattern || is_shallow(word->text);
	glob_t found = { 0 };

	if (is_pattern && whole)
		match(path, strlen(word->text) - (word->flags & WORD_HOME ? 1 : 0), &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *folder = disk_real_folder(view, found.gl_pathv[i]);

		if (disk_access(view, folder) == PLAN_CLOSED)
			whole = false;
		else
			strlist_add(paths, found.gl_pathv[i]);
		free(folder);
	}
	if (path && (!whole || !found.gl_pathc))
		strlist_add(paths, path);
	globfree(&found);
	free(path);
	return whole;
}

char *disk_find_program(const struct evidence_view *view, const struct part *part)
{
	const struct word *name = part->words.count ? part->words.items : NULL;
	char *found = NULL, *real;

	if (name && strchr(name->text, '/'))
		found = disk_path(part->cwd, name);
	else if (name && !name->flags)
		found = program_find(name->text, view->search_path, part->cwd ? part->cwd : "/");
	real = found ? disk_real_path(view, found) : NULL;
	free(found);
	return real;
}

bool disk_has(const struct evidence_view *view, const char *path)
{
	struct stat status;

	return disk_access(view, path) != PLAN_CLOSED && lstat(path, &status) == 0;
}

/* Only the very file that was pinned under its real path is read, so no link can be swapped in. */
int disk_open(const struct evidence_view *view, const char *path, struct stat *status)
{
	char *named = path_resolve(NULL, path), *real = disk_real_path(view, path);
	bool closed =
		disk_access(view, named) == PLAN_CLOSED || disk_access(view, real) == PLAN_CLOSED;
	int pinned = closed ? -1 : path_open(AT_FDCWD, real), fd = -1;
	struct stat opened;

	if (pinned >= 0 && fstat(pinned, status) == 0 && S_ISREG(status->st_mode))
		fd = open(real, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW);
	if (fd >= 0 && (fstat(fd, &opened) < 0 || opened.st_dev != status->st_dev ||
			opened.st_ino != status->st_ino)) {
		close(fd);
		fd = -1;
	}
	fd_close(pinned);
	free(named);
	free(real);
	return fd;
}

int disk_read(const struct evidence_view *view, const char *folder, const char *name,
	      size_t max_bytes, struct buf *out)
{
	char *path = path_resolve(folder, name);
	struct stat status;
	int fd = disk_open(view, path, &status), rc = -1;

	if (fd >= 0 && (size_t)status.st_size <= max_bytes)
		rc = buf_read_fd(out, fd, path, max_bytes, ERROR_IGNORED);
	fd_close(fd);
	free(path);
	return rc;
}

void disk_describe_version(const struct stat *status, struct buf *text)
{
	buf_set_len(text, 0);
	buf_printf(text, "%ju %jd %jd.%ld", (uintmax_t)status->st_ino, (intmax_t)status->st_size,
		   (intmax_t)status->st_ctim.tv_sec, status->st_ctim.tv_nsec);
}

static int compare_names(const void *one, const void *other)
{
	return strcmp(*(char *const *)one, *(char *const *)other);
}

static void list_folder(const char *path, size_t most, struct strlist *paths)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : mem_checked(fdopendir(fd));

	if (!folder)
		return;
	for (const struct dirent *entry; paths->count <= most && (entry = readdir(folder));)
		if (!text_is(entry->d_name, ".") && !text_is(entry->d_name, ".."))
			strlist_take(paths, path_resolve(path, entry->d_name));
	closedir(folder);
	if (paths->count)
		qsort(paths->items, paths->count, sizeof(*paths->items), compare_names);
}

static bool walk(const struct evidence_view *view, const char *path, int depth, size_t *budget,
		 disk_visitor *visit, void *arg)
{
	struct strlist paths = STRLIST_INIT;
	struct stat status;
	bool whole = true;

	if (!*budget || depth > DISK_MAX_DEPTH)
		return false;
	--*budget;
	if (disk_access(view, path) == PLAN_CLOSED)
		visit(path, NULL, arg);
	else if (lstat(path, &status) == 0 && visit(path, &status, arg) && S_ISDIR(status.st_mode))
		list_folder(path, *budget, &paths);
	for (size_t i = 0; i < paths.count; i++)
		whole &= walk(view, paths.items[i], depth + 1, budget, visit, arg);
	strlist_release(&paths);
	return whole;
}

bool disk_walk(const struct evidence_view *view, const char *path, size_t *budget,
	       disk_visitor *visit, void *arg)
{
	return walk(view, path, 0, budget, visit, arg);
}
