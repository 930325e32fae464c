/* Any file either loads, with its paths absolute, or is refused with a cause. */
#include "policy/config/paths.h"
#include "tests/fuzz/target.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("config", MFD_CLOEXEC);
	char *path = mem_printf("/proc/self/fd/%d", fd);
	struct config_paths paths;
	struct error err = { 0 };
	struct config *config;

	if (write(fd, data, size) != (ssize_t)size)
		abort();
	if (config_load(&config, &(struct config_source){ .file = path }, &err) == 0) {
		config_paths_init(&paths, config, "/app");
		for (size_t i = 0; i < paths.count; i++)
			if (paths.rules[i].path[0] != '/' ||
			    (!paths.rules[i].glob &&
			     !config_paths_find(&paths, paths.rules[i].path)))
				abort();
		config_paths_release(&paths);
		config_free(config);
	} else if (!strstr(err.text, path)) {
		abort();
	}
	free(path);
	close(fd);
	return 0;
}
