#include "sandbox/plan/caches.h"

#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/text.h"
#include "sandbox/plan/entries.h"

#include <sys/stat.h>

static const struct cache {
	const char *path;     /* from the home folder */
	const char *variable; /* moves it; NULL if no variable does */
} caches[] = {
	{ ".cache", "XDG_CACHE_HOME" },
	{ ".npm", "npm_config_cache" },
	{ ".cargo", "CARGO_HOME" },
	{ "go", "GOPATH" },
	{ "go/pkg/mod", "GOMODCACHE" },
	{ ".cache/go-build", "GOCACHE" },
	{ ".cache/pip", "PIP_CACHE_DIR" },
	{ ".cache/uv", "UV_CACHE_DIR" },
	{ ".gradle", "GRADLE_USER_HOME" },
	{ ".bun/install/cache", "BUN_INSTALL_CACHE_DIR" },
	{ ".nuget/packages", "NUGET_PACKAGES" },
	{ ".yarn/berry", "YARN_GLOBAL_FOLDER" },
	{ ".local/share/pnpm/store", NULL },
	{ ".m2/repository", NULL },
	{ ".ccache", NULL },
};

static void locate(struct real_path *real, const struct cache *cache, const char *home)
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
	for (size_t i = 0; i < COUNT_OF(caches); i++) {
		const struct plan_entry *covering;
		struct real_path real;

		locate(&real, &caches[i], home);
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
	for (size_t i = 0; plan->own_cache && i < COUNT_OF(caches); i++) {
		struct real_path real;

		locate(&real, &caches[i], plan->home);
		if (caches[i].variable && plan_access(plan, real.path) != PLAN_WRITE)
			strlist_take(&plan->set_variables,
				     mem_printf("%s=%s/%s", caches[i].variable, plan->own_cache,
						caches[i].path));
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
