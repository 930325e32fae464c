#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/known/secret_files.h"
#include "sandbox/plan/steps.h"

#include <unistd.h>

static void close_moved(struct plan *plan, const struct secret_file *file, const char *value)
{
	const char *separators = file->is_list ? ":" : "";
	char *list = mem_strdup(value), *rest = list;

	while (rest) {
		const char *place = strsep(&rest, separators);
		char *path = path_resolve(place, file->below ? file->below : ".");

		if (place[0] == '/')
			entries_restrict(plan, NULL, path, PLAN_CLOSED, ORIGIN_CREDENTIAL);
		free(path);
	}
	free(list);
}

void credentials_close(struct plan *plan, const char *home, const struct strlist *of_agents)
{
	bool is_root = geteuid() == 0;

	for (const struct secret_file *file = secret_files; file->path; file++) {
		const char *moved = file->moved_by ? getenv(file->moved_by) : NULL;

		if (!file->stays_readable && (is_root || !file->root_only))
			entries_restrict(plan, home, file->path, PLAN_CLOSED, ORIGIN_CREDENTIAL);
		if (moved)
			close_moved(plan, file, moved);
	}
	for (size_t i = 0; i < of_agents->count; i++)
		entries_restrict(plan, NULL, of_agents->items[i], PLAN_CLOSED, ORIGIN_CREDENTIAL);
}
