#include "sandbox/backend/caches.h"

#include "policy/base/hash.h"
#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/text.h"
#include "sandbox/backend/entries.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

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

static char *folder_for(const char *parent, const char *key)
{
	char hex[HASH_HEX_SIZE];

	hash_bytes(key, strlen(key), hex);
	return mem_printf("%s/%.16s", parent, hex);
}

/* An overlay's upper folder serves one mount at a time, so runs at once each take their own. */
static int lock_slot(const char *layers, char **result)
{
	struct error ignored;

	for (int i = 0; i < CACHES_MAX_RUNS; i++) {
		char *slot = mem_printf("%s/%d", layers, i);
		int lock = path_make_folders(slot, &ignored) < 0
				   ? -1
				   : open(slot, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0) {
			*result = location_path(NULL, slot);
			free(slot);
			return lock;
		}
		free(slot);
		if (lock < 0)
			break;
		close(lock);
	}
	return -1;
}

/*
 * A volatile overlay does not flush the whole disk when it is unmounted. It leaves a mark that
 * bars the next mount, in case of a crash; a cache fares no worse in one than the host's own.
 */
static void clear_volatile_mark(int parent, size_t depth, struct disposal *disposal)
{
	static const char *const folders[] = { "work/work", "incompat", "volatile" };
	int folder;

	/* The kernel makes them with no permissions, which would also defeat the user's rm -r. */
	if (fchmodat(parent, folders[depth], 0700, 0) < 0)
		return;
	folder = openat(parent, folders[depth], O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (depth + 1 < COUNT_OF(folders))
		clear_volatile_mark(folder, depth + 1, disposal);
	else
		unlinkat(folder, "dirty", 0);
	unlinkat(parent, folders[depth], AT_REMOVEDIR);
	disposal_add(disposal, folder);
}

static void tidy_layer(const char *path, struct disposal *disposal)
{
	int layer = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (layer < 0)
		return;
	mkdirat(layer, "upper", 0700);
	mkdirat(layer, "work", 0700);
	clear_volatile_mark(layer, 0, disposal);
	close(layer);
}

static void prepare_layer(struct plan_entry *entry, const char *slot)
{
	struct disposal left_by_a_kill = { 0 };

	entry->source = folder_for(slot, entry->path);
	mkdir(entry->source, 0700);
	tidy_layer(entry->source, &left_by_a_kill);
	disposal_release(&left_by_a_kill);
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

int caches_acquire(struct plan *plan)
{
	char *all = path_state("caches"), *layers = folder_for(all, plan->cwd), *slot = NULL;
	int lock = plan->home ? lock_slot(layers, &slot) : -1;

	if (lock >= 0) {
		for (size_t i = 0; i < plan->entry_count; i++)
			if (plan->entries[i].origin == ORIGIN_CACHE)
				prepare_layer(&plan->entries[i], slot);
		plan->own_cache = path_resolve(slot, "own");
		mkdir(plan->own_cache, 0700);
		entries_put(plan, plan->own_cache, S_IFDIR, PLAN_WRITE, ORIGIN_CACHE);
		redirect_variables(plan);
	} else {
		caches_drop_overlays(plan);
	}
	free(all);
	free(layers);
	free(slot);
	return lock;
}

void caches_release(const struct plan *plan, int lock, struct disposal *disposal)
{
	if (lock < 0)
		return;
	for (size_t i = 0; i < plan->entry_count; i++)
		if (plan->entries[i].origin == ORIGIN_CACHE && plan->entries[i].source)
			tidy_layer(plan->entries[i].source, disposal);
	close(lock);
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
