#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/text.h"
#include "policy/known/tool_caches.h"
#include "sandbox/plan/steps.h"

#include <sys/stat.h>

static void locate(struct real_path *real, const struct tool_cache *cache, const char *home)
{
	const char *moved = cache->variable ? getenv(cache->variable) : NULL;

	real_path_init(real, home, moved && moved[0] == '/' ? moved : cache->path);
}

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
	plan->home = mem_strdup(home);
	for (size_t i = 0; tool_caches[i].path; i++) {
		const struct plan_entry *covering;
		struct real_path real;

		locate(&real, &tool_caches[i], home);
		covering = plan_entry_for(plan, real.path);
		if (real.type == S_IFDIR && covering->access == PLAN_READ &&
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
	for (size_t i = 0; plan->own_cache && tool_caches[i].path; i++) {
		struct real_path real;

		locate(&real, &tool_caches[i], plan->home);
		if (tool_caches[i].variable && plan_access(plan, real.path) != PLAN_WRITE)
			strlist_take(&plan->set_variables,
				     mem_printf("%s=%s/%s", tool_caches[i].variable,
						plan->own_cache, tool_caches[i].path));
		real_path_release(&real);
	}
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
