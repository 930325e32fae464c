#include "sandbox/backend/caches.h"

#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/text.h"
#include "sandbox/backend/entries.h"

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

static void locate(struct location *location, const struct cache *cache, const char *home)
{
	const char *moved = cache->variable ? getenv(cache->variable) : NULL;

	location_init(location, home, moved && moved[0] == '/' ? moved : cache->path);
}

/* A program in a layer would be on the next run's PATH, and an edit to a project would vanish. */
static void keep_out_of_layer(struct plan *plan, const char *cache, const char *name)
{
	struct location part;

	location_init(&part, cache, name);
	if (part.type == S_IFDIR && plan_entry_for(plan, part.path)->origin == ORIGIN_CACHE)
		entries_put(plan, part.path, S_IFDIR, PLAN_READ, ORIGIN_PROFILE);
	location_release(&part);
}

void caches_plan(struct plan *plan, const char *home)
{
	plan->home = mem_strdup(home);
	for (size_t i = 0; i < COUNT_OF(caches); i++) {
		const struct plan_entry *covering;
		struct location location;

		locate(&location, &caches[i], home);
		covering = plan_entry_for(plan, location.path);
		if (location.type == S_IFDIR && covering->access == PLAN_READ &&
		    !entries_find(plan, location.path) && !path_within(home, location.path)) {
			entries_put(plan, location.path, S_IFDIR, PLAN_WRITE, ORIGIN_CACHE);
			keep_out_of_layer(plan, location.path, "bin");
			keep_out_of_layer(plan, location.path, "src");
		}
		location_release(&location);
	}
}

/* A cache that cannot be written where it is goes to a folder of the layer's own. */
static void redirect_variables(struct plan *plan)
{
	strlist_release(&plan->set_variables);
	for (size_t i = 0; plan->own_cache && i < COUNT_OF(caches); i++) {
		struct location location;

		locate(&location, &caches[i], plan->home);
		if (caches[i].variable && plan_access(plan, location.path) != PLAN_WRITE)
			strlist_take(&plan->set_variables,
				     mem_printf("%s=%s/%s", caches[i].variable, plan->own_cache,
						caches[i].path));
		location_release(&location);
	}
}

void caches_acquire(struct plan *plan, struct cache_slot *slot)
{
	if (!plan->home || !cache_slot_init(slot, plan->cwd)) {
		caches_drop_overlays(plan);
		return;
	}
	for (size_t i = 0; i < plan->entry_count; i++)
		if (plan->entries[i].origin == ORIGIN_CACHE)
			plan->entries[i].source = cache_slot_prepare(slot, plan->entries[i].path);
	plan->own_cache = path_resolve(slot->path, "own");
	mkdir(plan->own_cache, 0700);
	entries_put(plan, plan->own_cache, S_IFDIR, PLAN_WRITE, ORIGIN_CACHE);
	redirect_variables(plan);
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
	redirect_variables(plan);
}
