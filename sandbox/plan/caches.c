#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/text.h"
#include "policy/known/tool_caches.h"
#include "sandbox/plan/entries.h"

#include <sys/stat.h>

/* A program in a layer would be on the next run's PATH, and an edit to a project would vanish. */
static void keep_out_of_layer(struct plan *plan, const char *cache, const char *name)
{
	struct real_path part;

	real_path_init(&part, cache, name);
	if (part.type == S_IFDIR && plan_entry_for(plan, part.path)->origin == ORIGIN_CACHE)
		entries_put(plan, part.path, S_IFDIR, PLAN_READ, ORIGIN_PROFILE);
	real_path_release(&part);
}

void caches_plan(struct plan *plan, const char *home)
{
	for (size_t i = 0; tool_caches[i].path; i++) {
		const char *moved =
			tool_caches[i].variable ? getenv(tool_caches[i].variable) : NULL;
		struct real_path real;

		real_path_init(&real, home, moved && moved[0] == '/' ? moved : tool_caches[i].path);
		strlist_add(&plan->cache_paths, real.path);
		if (real.type == S_IFDIR && plan_entry_for(plan, real.path)->access == PLAN_READ &&
		    !entries_find(plan, real.path) && !path_within(home, real.path)) {
			entries_put(plan, real.path, S_IFDIR, PLAN_WRITE, ORIGIN_CACHE);
			keep_out_of_layer(plan, real.path, "bin");
			keep_out_of_layer(plan, real.path, "src");
		}
		real_path_release(&real);
	}
}

void caches_redirect(struct plan *plan)
{
	strlist_release(&plan->set_variables);
	for (size_t i = 0; plan->own_cache && i < plan->cache_paths.count; i++)
		if (tool_caches[i].variable &&
		    plan_access(plan, plan->cache_paths.items[i]) != PLAN_WRITE)
			strlist_take(&plan->set_variables,
				     mem_printf("%s=%s/%s", tool_caches[i].variable,
						plan->own_cache, tool_caches[i].path));
}

void caches_drop_overlays(struct plan *plan)
{
	for (size_t i = 0; i < plan->entry_count; i++) {
		struct plan_entry *entry = &plan->entries[i];

		if (entry->origin != ORIGIN_CACHE || text_is(entry->path, plan->own_cache))
			continue;
		entry->access = PLAN_READ;
		free(entry->source);
		entry->source = NULL;
	}
	caches_redirect(plan);
}
