#include "policy/base/path.h"

#include <fts.h>
#include <linux/openat2.h>
#include <pwd.h>
#include <sys/syscall.h>

static void add_parts(struct buf *out, const char *path)
{
	while (*path) {
		size_t len = strcspn(path, "/");

		if (len == 2 && path[0] == '.' && path[1] == '.') {
			const char *slash = out->len ? memrchr(out->data, '/', out->len) : NULL;

			buf_set_len(out, slash ? (size_t)(slash - out->data) : 0);
		} else if (len > 1 || (len == 1 && path[0] != '.')) {
			buf_add_char(out, '/');
			buf_add(out, path, len);
		}
		path += len + (path[len] == '/');
	}
}

char *path_resolve(const char *base, const char *path)
{
	struct buf out = BUF_INIT;

	if (path[0] != '/' && base)
		add_parts(&out, base);
	add_parts(&out, path);
	if (out.len == 0)
		buf_add_char(&out, '/');
	return buf_take(&out);
}

bool path_within(const char *path, const char *folder)
{
	size_t len = strcmp(folder, "/") == 0 ? 0 : strlen(folder);

	return strncmp(path, folder, len) == 0 && (path[len] == '\0' || path[len] == '/');
}

const char *path_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

char *path_home(void)
{
	const char *home = getenv("HOME");
	struct passwd account, *found = NULL;
	char strings[4096];

	if (home && home[0] == '/')
		return path_resolve(NULL, home);
	getpwuid_r(getuid(), &account, strings, sizeof(strings), &found);
	return path_resolve(NULL, found ? found->pw_dir : "/");
}

char *path_in_home(const char *rest)
{
	char *home = path_home(), *path = path_resolve(home, rest);

	free(home);
	return path;
}

char *path_expand(const char *base, const char *path)
{
	if (text_is(path, "~") || text_starts(path, "~/"))
		return path_in_home(path + 1 + strspn(path + 1, "/"));
	return path_resolve(base, path);
}

char *path_from_env(const char *variable, const char *in_home)
{
	const char *value = getenv(variable);

	return value && value[0] == '/' ? path_resolve(NULL, value) : path_in_home(in_home);
}

static char *own_path(const char *variable, const char *in_home, const char *name)
{
	char *base = path_from_env(variable, in_home);
	char *own = mem_printf("approvd/%s", name);
	char *path = path_resolve(base, own);

	free(base);
	free(own);
	return path;
}

char *path_state(const char *name)
{
	return own_path("XDG_STATE_HOME", ".local/state", name);
}

char *path_config(const char *name)
{
	return own_path("XDG_CONFIG_HOME", ".config", name);
}

int path_check_absent(const char *path, struct error *err)
{
	char *nearest = mem_strdup(path);
	struct stat status;
	int rc = 0;

	while (strrchr(nearest, '/') && lstat(nearest, &status) < 0)
		*strrchr(nearest, '/') = '\0';
	if (nearest[0] && stat(nearest, &status) < 0)
		rc = error_set(err, "%s is a link that leads nowhere", nearest);
	free(nearest);
	return rc;
}

int path_make_folders(const char *path, struct error *err)
{
	char *parent = mem_strdup(path);
	int rc = 0;

	const bool exists = mkdir(path, 0700) == 0 || errno == EEXIST;
	if (!exists && errno == ENOENT && path_go_up(parent))
		rc = path_make_folders(parent, err);
	if (!exists && rc == 0 && mkdir(path, 0700) < 0 && errno != EEXIST)
		rc = error_errno(err, "cannot create %s", path);
	free(parent);
	return rc;
}

int path_replace_file(const char *path, const char *text, struct error *err)
{
	const struct buf content = { .data = (char *)text, .len = strlen(text) };
	char *real = realpath(path, NULL), *folder = path_resolve(real ? real : path, "..");
	char *draft = path_resolve(folder, ".approvd-XXXXXX");
	int fd, rc = -1;
	struct stat old;

	if (path_make_folders(folder, err) < 0)
		goto out;
	fd = mkostemp(draft, O_CLOEXEC);
	if (fd < 0) {
		rc = error_errno(err, "cannot write in %s", folder);
		goto out;
	}
	rc = buf_write_fd(&content, fd, path, err);
	if (rc == 0 && ((stat(path, &old) == 0 && fchmod(fd, old.st_mode & ACCESSPERMS) < 0) ||
			fsync(fd) < 0 || rename(draft, real ? real : path) < 0))
		rc = error_errno(err, "cannot replace %s", path);
	if (rc < 0)
		unlink(draft);
	close(fd);
out:
	free(real);
	free(folder);
	free(draft);
	return rc;
}

bool path_go_up(char *path)
{
	char *slash = strrchr(path, '/');

	if (!slash || path[1] == '\0')
		return false;
	slash[slash == path] = '\0';
	return true;
}

char *path_read_link(const char *path)
{
	char text[PATH_MAX];
	ssize_t len = readlink(path, text, sizeof(text));

	return len < 0 ? NULL : mem_strndup(text, (size_t)len);
}

void fd_close(int fd)
{
	int code = errno;

	if (fd >= 0)
		close(fd);
	errno = code;
}

int path_open(int root, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_NOFOLLOW | O_CLOEXEC,
				.resolve = RESOLVE_NO_SYMLINKS };

	if (root != AT_FDCWD)
		how.resolve |= RESOLVE_IN_ROOT;
	return (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
}

void path_remove_tree(const char *path)
{
	FTS *tree = fts_open((char *[]){ (char *)path, NULL },
			     FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
	const FTSENT *item;

	if (!tree)
		return;
	while ((item = fts_read(tree))) {
		if (item->fts_info == FTS_D)
			chmod(item->fts_path, S_IRWXU);
		else
			remove(item->fts_path);
	}
	fts_close(tree);
}

void path_remove_old(const char *folder, const char *prefix, time_t seconds)
{
	DIR *listing = opendir(folder);

	if (!listing)
		return;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		char *path = path_resolve(folder, entry->d_name);
		struct stat status;

		if (entry->d_name[0] != '.' && text_starts(entry->d_name, prefix) &&
		    lstat(path, &status) == 0 && time(NULL) - status.st_mtime > seconds)
			path_remove_tree(path);
		free(path);
	}
	closedir(listing);
}
