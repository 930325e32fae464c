#include "sandbox/plan/search_path.h"

#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "sandbox/plan/plan.h"

/* What is written to a cache goes to a layer that nothing outside sees. */
static bool is_writable(const struct plan *plan, const char *path)
{
	return plan->confined && plan_access(plan, path) == PLAN_WRITE &&
	       plan_entry_for(plan, path)->origin != ORIGIN_CACHE;
}

bool search_path_is_exposed(const struct plan *plan, const char *folder)
{
	char *named, *real;
	bool exposed;

	if (folder[0] != '/')
		return true;
	named = path_resolve(NULL, folder);
	real = realpath(folder, NULL);
	exposed = !real || is_writable(plan, named) || is_writable(plan, real);
	free(named);
	free(real);
	return exposed;
}

char *search_path_guard(const struct plan *plan, const char *search_path)
{
	char *folders = mem_strdup(search_path ? search_path : ""), *rest = folders;
	struct buf guarded = BUF_INIT;

	while (rest) {
		const char *folder = strsep(&rest, ":");

		if (!search_path_is_exposed(plan, folder))
			buf_printf(&guarded, "%s%s", guarded.len ? ":" : "", folder);
	}
	free(folders);
	return guarded.len ? buf_take(&guarded) : mem_strdup("/usr/bin:/bin");
}
