#include "policy/base/program.h"

#include "policy/base/mem.h"

#include <sys/stat.h>
#include <unistd.h>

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
