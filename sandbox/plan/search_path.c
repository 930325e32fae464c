#include "sandbox/plan/plan.h"

#include "policy/base/real_path.h"

/* What is written to a cache goes to a layer that nothing outside sees. */
static bool is_writable(const struct plan *plan, const char *path)
{
	return plan->confined && plan_access(plan, path) == PLAN_WRITE &&
	       plan_entry_for(plan, path)->origin != ORIGIN_CACHE;
}

bool search_path_leads_to_writable(const struct plan *plan, const char *path)
{
	struct real_path real;

	real_path_init(&real, NULL, path);
	bool writable = is_writable(plan, real.path) && !text_is(real.path, "/dev/null");
	for (size_t i = 0; i < real.links.count; i++)
		writable |= is_writable(plan, real.links.items[i]);
	real_path_release(&real);
	return writable;
}

bool search_path_is_exposed(const struct plan *plan, const char *folder)
{
	return folder[0] != '/' || access(folder, F_OK) < 0 ||
	       search_path_leads_to_writable(plan, folder);
}

char *search_path_find_trusted(const struct plan *plan, const char *name, const char *file)
{
	char *folders =
		mem_printf("%s:/usr/local/bin:/usr/bin:/bin", getenv("PATH") ? getenv("PATH") : "");
	char *rest = folders, *found = NULL;

	for (const char *folder; !found && (folder = strsep(&rest, ":"));) {
		char *path = mem_printf("%s/%s", folder, name), *real = realpath(path, NULL);

		if (text_is(real, file) && !search_path_is_exposed(plan, path))
			found = mem_strdup(path);
		free(real);
		free(path);
	}
	free(folders);
	return found;
}

bool search_path_is_variable(const char *variable)
{
	static const char *const names[] = { "PATH=",      "LD_LIBRARY_PATH=", "PYTHONPATH=",
					     "NODE_PATH=", "PERL5LIB=",        "RUBYLIB=" };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (text_starts(variable, names[i]))
			return true;
	return false;
}

/* Links are resolved, since one may be repointed. The loader also splits at ";". */
void search_path_add_guarded(struct strlist *env, const struct plan *plan, const char *variable)
{
	struct buf safe = BUF_INIT;
	char *copy, *rest;

	if (!search_path_is_variable(variable)) {
		strlist_add(env, variable);
		return;
	}
	rest = copy = mem_strdup(variable);
	strsep(&rest, "=");
	for (const char *folder; (folder = strsep(&rest, ":"));) {
		char *real = search_path_is_exposed(plan, folder) ? NULL : realpath(folder, NULL);

		if (real && !strpbrk(real, ":;"))
			buf_printf(&safe, "%s%s", safe.len ? ":" : "", real);
		free(real);
	}
	if (safe.len || text_is(copy, "PATH"))
		strlist_take(env,
			     mem_printf("%s=%s", copy, safe.len ? safe.data : "/usr/bin:/bin"));
	buf_release(&safe);
	free(copy);
}
