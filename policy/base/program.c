#include "policy/base/program.h"

#include <spawn.h>

static char *executable_at(const char *cwd, const char *path)
{
	char *whole = path[0] == '/' ? mem_strdup(path) : mem_printf("%s/%s", cwd, path);
	struct stat status;

	if (stat(whole, &status) == 0 && S_ISREG(status.st_mode) && access(whole, X_OK) == 0)
		return whole;
	free(whole);
	return NULL;
}

char *program_find(const char *name, const char *search_path, const char *cwd)
{
	char *folders, *rest, *found = NULL;

	if (strchr(name, '/'))
		return executable_at(cwd, name);
	folders = rest = mem_strdup(search_path ? search_path : "/usr/bin:/bin");
	while (rest && !found) {
		const char *folder = strsep(&rest, ":");
		char *path = mem_printf("%s/%s", *folder ? folder : ".", name);

		found = executable_at(cwd, path);
		free(path);
	}
	free(folders);
	return found;
}

char *program_own(const char *sibling)
{
	char self[PATH_MAX] = "";

	if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
		return mem_strdup(sibling ? sibling : PROGRAM_SELF);
	if (!sibling)
		return mem_strdup(self);
	return mem_printf("%.*s%s", (int)(path_name(self) - self), self, sibling);
}

static int spawn(pid_t *pid, bool attached, char *const *argv, char *const *env, const int stdio[3],
		 const char *cwd, struct error *err)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	short flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF;
	sigset_t signals;

	posix_spawn_file_actions_init(&actions);
	for (int fd = 0; fd < 3; fd++)
		if (stdio[fd] < 0)
			posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
		else
			posix_spawn_file_actions_adddup2(&actions, stdio[fd], fd);
	posix_spawn_file_actions_addclosefrom_np(&actions, 3);
	posix_spawn_file_actions_addchdir_np(&actions, cwd);
	posix_spawnattr_init(&attributes);
	sigemptyset(&signals);
	if (attached)
		sigfillset(&signals);
	else
		flags |= POSIX_SPAWN_SETSID;
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	posix_spawnattr_setflags(&attributes, flags);
	int failure = posix_spawnp(pid, argv[0], &actions, &attributes, argv, env);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	errno = failure;
	return failure ? error_errno(err, "cannot run %s", argv[0]) : 0;
}

int program_spawn(pid_t *pid, char *const *argv, char *const *env, const int stdio[3],
		  const char *cwd, struct error *err)
{
	return spawn(pid, false, argv, env, stdio, cwd, err);
}

int program_spawn_attached(pid_t *pid, char *const *argv, char *const *env, const int stdio[3],
			   struct error *err)
{
	return spawn(pid, true, argv, env, stdio, "/", err);
}
