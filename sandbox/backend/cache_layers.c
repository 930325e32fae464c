/*
 * Where the private layers are kept: caches/WORKSPACE/SLOT/CACHE in approvd's state. An overlay's
 * upper folder serves one mount at a time, so runs at once each take a slot of their own.
 */
#include "policy/known/programs.h"
#include "sandbox/backend/backend.h"
#include "sandbox/plan/entries.h"

#include <fts.h>
#include <sys/file.h>

/* More than a run adds, and few enough that its end is not held up for long. */
enum { EXPIRE_AT_ONCE = 3 };
enum { MAX_SLOTS = 256, KEEP_SECONDS = 30 * 86400, SLOT_DEPTH = 2 };

static char *folder_for(const char *parent, const char *key)
{
	char hex[HASH_HEX_SIZE];

	hash_bytes(key, strlen(key), hex);
	return mem_printf("%s/%.16s", parent, hex);
}

/* -1 if another run has it, or has just removed it. */
static int lock_slot(const char *slot)
{
	int lock = open(slot, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat status;

	if (lock < 0)
		return -1;
	if (flock(lock, LOCK_EX | LOCK_NB) == 0 && fstat(lock, &status) == 0 && status.st_nlink > 0)
		return lock;
	close(lock);
	return -1;
}

/* False if there is no free slot, or nowhere to keep one. */
static bool take_slot(struct cache_layers *slot, const char *workspace)
{
	char *all = path_state("caches"), *slots = folder_for(all, workspace);
	bool exists = true;

	for (int i = 0; exists && !slot->path && i < MAX_SLOTS; i++) {
		char *path = mem_printf("%s/%d", slots, i);

		slot->is_new = access(path, F_OK) < 0;
		exists = !slot->is_new || path_make_folders(path, ERROR_IGNORED) == 0;
		slot->lock = lock_slot(path);
		if (slot->lock >= 0)
			slot->path = real_path_of(NULL, path);
		free(path);
	}
	free(all);
	free(slots);
	return slot->path;
}

/*
 * Removed folders that are still open. The last close of one frees its block, which can wait for
 * the disk for longer than a whole launch takes. So that close is left to the kernel.
 */
struct deferred_close {
	int fds[MESSAGE_MAX_FDS];
	size_t count;
};

/* A socket that is only referenced from its own queue is freed by the kernel's collector thread. */
static void deferred_close_release(struct deferred_close *closing)
{
	int ends[2] = { -1, -1 };

	if (closing->count > 0 &&
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0) {
		closing->fds[closing->count++] = ends[1];
		packet_send(ends[0], &(struct packet){ &(struct iovec){ "", 1 }, 1, closing->fds,
						       closing->count, 0 });
	}
	for (size_t i = 0; i < closing->count; i++)
		close(closing->fds[i]);
	closing->count = 0;
	/* Closing a socket is what starts the collector. */
	fd_close(ends[0]);
}

/* Takes fd, which may be -1. */
static void deferred_close_add(struct deferred_close *closing, int fd)
{
	if (closing->count == MESSAGE_MAX_FDS - 1)
		deferred_close_release(closing);
	if (fd >= 0)
		closing->fds[closing->count++] = fd;
}

/*
 * A volatile overlay does not flush the whole disk when it is unmounted. It leaves a mark that
 * bars the next mount, in case a crash lost data. The host's own caches run that risk too.
 */
static void clear_volatile_mark(int parent, size_t depth, struct deferred_close *closing)
{
	static const char *const folders[] = { "work/work", "incompat", "volatile" };

	/* The kernel makes them with no permissions, which would also defeat the user's rm -r. */
	if (fchmodat(parent, folders[depth], 0700, 0) < 0)
		return;
	int folder = openat(parent, folders[depth], O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (depth + 1 < COUNT_OF(folders))
		clear_volatile_mark(folder, depth + 1, closing);
	else
		unlinkat(folder, "dirty", 0);
	unlinkat(parent, folders[depth], AT_REMOVEDIR);
	deferred_close_add(closing, folder);
}

static void reset_layer(const char *path, struct deferred_close *closing)
{
	int layer = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (layer < 0)
		return;
	mkdirat(layer, "upper", 0700);
	mkdirat(layer, "work", 0700);
	clear_volatile_mark(layer, 0, closing);
	close(layer);
}

/* Returns the folder with that cache's "upper" and "work", ready to mount. */
static char *prepare_layer(struct cache_layers *slot, const char *cache)
{
	char *layer = folder_for(slot->path, cache);
	struct deferred_close left_by_a_kill = { 0 };

	mkdir(layer, 0700);
	reset_layer(layer, &left_by_a_kill);
	deferred_close_release(&left_by_a_kill);
	strlist_add(&slot->used, layer);
	return layer;
}

void cache_layers_reset(const struct cache_layers *slot)
{
	struct deferred_close closing = { 0 };

	for (size_t i = 0; i < slot->used.count; i++)
		reset_layer(slot->used.items[i], &closing);
	deferred_close_release(&closing);
}

static bool expire_slot(const FTSENT *slot)
{
	bool idle = time(NULL) - slot->fts_statp->st_mtime > KEEP_SECONDS;
	int lock = idle ? lock_slot(slot->fts_path) : -1;

	if (lock < 0)
		return false;
	path_remove_tree(slot->fts_path);
	close(lock);
	return true;
}

static void expire(void)
{
	char *named = path_state("caches"), *all = real_path_of(NULL, named);
	FTS *tree = fts_open((char *[]){ all, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	int removed = 0;
	FTSENT *item;

	while (tree && (item = fts_read(tree))) {
		if (item->fts_info == FTS_D && item->fts_level == SLOT_DEPTH) {
			fts_set(tree, item, FTS_SKIP);
			removed += removed < EXPIRE_AT_ONCE && expire_slot(item);
		} else if (item->fts_info == FTS_DP && item->fts_level < SLOT_DEPTH && removed) {
			rmdir(item->fts_path);
		}
	}
	if (tree)
		fts_close(tree);
	free(named);
	free(all);
}

void cache_layers_release(struct cache_layers *slot)
{
	struct deferred_close closing = { 0 };

	if (!slot->path)
		return;
	for (size_t i = 0; i < slot->used.count; i++)
		reset_layer(slot->used.items[i], &closing);
	futimens(slot->lock, NULL);
	close(slot->lock);
	if (slot->is_new)
		expire();
	deferred_close_release(&closing);
	strlist_release(&slot->used);
	free(slot->path);
}

/* A tool whose home is moved would lose its settings and logins. The sandbox writes that home. */
static void link_settings(const struct plan *plan, const char *host, const struct tool_cache *cache)
{
	char *names = mem_strdup(cache->settings), *rest = names;
	const int own = path_open(AT_FDCWD, plan->own_cache);

	for (const char *name; (name = strsep(&rest, " "));) {
		char *target = path_resolve(host, name);
		int home = -1;

		if (access(target, F_OK) == 0) {
			mkdirat(own, cache->path, 0700);
			home = openat(own, cache->path,
				      O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
			(void)!symlinkat(target, home, name);
		}
		fd_close(home);
		free(target);
	}
	fd_close(own);
	free(names);
}

/* Sets the variable of each unwritable cache to a folder in plan.own_cache. */
static void redirect_tools(struct plan *plan)
{
	struct strlist earlier = plan->set_variables;

	plan->set_variables = STRLIST_INIT;
	for (size_t i = 0; i < earlier.count; i++)
		if (!plan->own_cache ||
		    !text_starts(strchr(earlier.items[i], '=') + 1, plan->own_cache))
			strlist_add(&plan->set_variables, earlier.items[i]);
	strlist_release(&earlier);
	for (size_t i = 0; plan->own_cache && i < plan->cache_paths.count; i++) {
		if (!tool_caches[i].variable ||
		    plan_access(plan, plan->cache_paths.items[i]) == PLAN_WRITE)
			continue;
		strlist_take(&plan->set_variables,
			     mem_printf("%s=%s/%s", tool_caches[i].variable, plan->own_cache,
					tool_caches[i].path));
		if (tool_caches[i].settings)
			link_settings(plan, plan->cache_paths.items[i], &tool_caches[i]);
	}
}

void cache_layers_drop(struct plan *plan)
{
	for (size_t i = 0; i < plan->entry_count; i++) {
		struct plan_entry *entry = &plan->entries[i];

		if (entry->origin != ORIGIN_CACHE || text_is(entry->path, plan->own_cache))
			continue;
		entry->access = PLAN_READ;
		free(entry->source);
		entry->source = NULL;
	}
	redirect_tools(plan);
}

void cache_layers_acquire(struct cache_layers *slot, struct plan *plan)
{
	if (!plan->cache_paths.count || !take_slot(slot, plan->cwd)) {
		cache_layers_drop(plan);
		return;
	}
	for (size_t i = 0; i < plan->entry_count; i++)
		if (plan->entries[i].origin == ORIGIN_CACHE)
			plan->entries[i].source = prepare_layer(slot, plan->entries[i].path);
	plan->own_cache = path_resolve(slot->path, "own");
	mkdir(plan->own_cache, 0700);
	entries_put(plan, plan->own_cache, S_IFDIR, PLAN_WRITE, ORIGIN_CACHE);
	redirect_tools(plan);
}
