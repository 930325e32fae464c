#include "sandbox/plan/git_folder.h"

#include "policy/base/real_path.h"
#include "policy/known/git.h"

/* Where a pointer file leads, or else the fallback. */
static char *follow(const char *folder, const char *name, const char *fallback)
{
	char *path = path_resolve(folder, name), *target = NULL;
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct buf text = BUF_INIT;

	if (fd >= 0 && buf_read_fd(&text, fd, path, PATH_MAX, ERROR_IGNORED) == 0)
		target = git_pointer_target(name, buf_text(&text));
	free(path);
	path = path_resolve(folder, target ? target : fallback);
	fd_close(fd);
	buf_release(&text);
	free(target);
	return path;
}

/* An empty .git is no repository. */
static bool is_top(const char *folder)
{
	char *git = follow(folder, ".git", ".git"), *head = path_resolve(git, "HEAD");
	struct stat status;
	bool found = lstat(head, &status) == 0;

	free(head);
	free(git);
	return found;
}

char *git_folder_find_top(const char *folder)
{
	char *at = real_path_of(NULL, folder);

	do
		if (is_top(at))
			return at;
	while (path_go_up(at));
	free(at);
	return NULL;
}

char *git_folder_find_common(const char *top)
{
	char *git = follow(top, ".git", ".git"), *common = follow(git, "commondir", ".");

	free(git);
	return common;
}
