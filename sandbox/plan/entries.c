#include "sandbox/plan/entries.h"

#include "sandbox/plan/found_controls.h"

/* The index holds each entry's position plus one, since the array moves as it grows. */
static void index_entry(struct plan *plan, size_t position)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	map_put(&plan->entry_index, plan->entries[position].path, (void *)(position + 1));
}

struct plan_entry *entries_find(const struct plan *plan, const char *path)
{
	size_t position = (size_t)map_get(&plan->entry_index, path);

	return position ? &plan->entries[position - 1] : NULL;
}

const struct plan_entry *entries_around(const struct plan *plan, const char *path)
{
	const struct plan_entry *entry = NULL;
	char *above = mem_strdup(path);

	while (!entry && path_go_up(above))
		entry = entries_find(plan, above);
	free(above);
	return entry ? entry : &plan->entries[0];
}

const struct plan_entry *plan_entry_for(const struct plan *plan, const char *path)
{
	const struct plan_entry *entry = entries_find(plan, path);

	return found_controls_refine(plan->found, entry ? entry : entries_around(plan, path), path);
}

enum plan_access plan_access(const struct plan *plan, const char *path)
{
	for (size_t i = 0; i < plan->glob_count; i++)
		if (path_rule_covers(&plan->globs[i], path))
			return PLAN_CLOSED;
	char *namesake = worktrees_find_namesake(plan, path);
	bool ordinary = namesake && plan_entry_for(plan, namesake)->access == PLAN_WRITE;
	free(namesake);
	return ordinary ? PLAN_WRITE : plan_entry_for(plan, path)->access;
}

bool plan_is_journaled(const struct plan *plan, const char *path)
{
	const struct plan_entry *entry = plan_entry_for(plan, path);

	return entry->origin != ORIGIN_CACHE && entry->origin != ORIGIN_APPROVD &&
	       (entry->origin != ORIGIN_SYSTEM || !entry->path[1]) && !path_within(path, "/sys") &&
	       !path_within(path, "/proc");
}

static bool is_below(const char *path, const char *folder)
{
	return path_within(path, folder) && strcmp(path, folder) != 0;
}

static bool has_entry_below(const struct plan *plan, const char *path)
{
	for (size_t i = 0; i < plan->entry_count; i++)
		if (is_below(plan->entries[i].path, path))
			return true;
	return false;
}

bool plan_has_entries_below(const struct plan *plan, const char *path)
{
	const char *inner;

	if (plan_find_worktree(plan, path, &inner)) {
		char *namesake = worktrees_find_namesake(plan, path);
		bool found =
			!namesake || has_entry_below(plan, namesake) || has_entry_below(plan, path);

		free(namesake);
		return found;
	}
	for (size_t i = 0; i < plan->glob_count; i++)
		if (path_within(path, plan->globs[i].path) ||
		    path_within(plan->globs[i].path, path))
			return true;
	return has_entry_below(plan, path);
}

bool plan_allows_socket(const struct plan *plan, const char *path)
{
	for (size_t i = 0; i < plan->unix_sockets.count; i++)
		if (path_within(path, plan->unix_sockets.items[i]))
			return plan_access(plan, path) != PLAN_CLOSED;
	return plan->escalated && plan_access(plan, path) != PLAN_CLOSED;
}

struct plan_entry *entries_put(struct plan *plan, const char *path, uint32_t type,
			       enum plan_access access, enum plan_origin origin)
{
	struct plan_entry *entry = entries_find(plan, path);

	if (!entry) {
		plan->entries = mem_grow(plan->entries, plan->entry_count, &plan->entry_capacity,
					 sizeof(*entry));
		entry = &plan->entries[plan->entry_count];
		*entry = (struct plan_entry){ .path = mem_strdup(path) };
		index_entry(plan, plan->entry_count++);
	}
	entry->type = type;
	entry->access = access;
	entry->origin = origin;
	entry->own_file = entry->guarded = false;
	return entry;
}

void entries_show_links(struct plan *plan, const struct real_path *real)
{
	for (size_t i = 0; i < real->links.count; i++)
		if (plan_entry_for(plan, real->links.items[i])->access == PLAN_CLOSED)
			entries_put(plan, real->links.items[i], S_IFLNK, PLAN_READ, ORIGIN_SYSTEM);
}

static bool is_opened_by_flag(const struct plan *plan, const char *path, enum plan_origin origin)
{
	const struct plan_entry *entry = entries_find(plan, path);

	return entry && entry->origin == ORIGIN_FLAG &&
	       (origin == ORIGIN_CREDENTIAL || origin == ORIGIN_CONTROL);
}

void entries_restrict_real(struct plan *plan, const struct real_path *real, enum plan_access access,
			   enum plan_origin origin)
{
	for (size_t i = 0; i < real->links.count; i++)
		if (plan_entry_for(plan, real->links.items[i])->access == PLAN_WRITE)
			entries_put(plan, real->links.items[i], S_IFLNK, PLAN_PROTECTED, origin);
	if (origin == ORIGIN_CREDENTIAL && is_opened_by_flag(plan, real->path, origin))
		entries_find(plan, real->path)->passes_secrets = true;
	/* Notes the origin even within what is closed: an escalation reopens credentials only. */
	if ((plan_entry_for(plan, real->path)->access > access ||
	     (access == PLAN_CLOSED && origin != ORIGIN_CREDENTIAL)) &&
	    !is_opened_by_flag(plan, real->path, origin) && !path_within(real->path, "/proc") &&
	    strcmp(real->path, "/dev/null") != 0)
		entries_put(plan, real->path, real->type, access, origin);
}

void entries_restrict(struct plan *plan, const char *base, const char *path,
		      enum plan_access access, enum plan_origin origin)
{
	struct real_path real;

	real_path_init(&real, base, path);
	entries_restrict_real(plan, &real, access, origin);
	real_path_release(&real);
}

static void reindex(struct plan *plan)
{
	for (size_t i = 0; i < plan->entry_count; i++)
		index_entry(plan, i);
}

void entries_clear_below(struct plan *plan, const char *path)
{
	size_t kept = 0, count = plan->entry_count;

	for (size_t i = 0; i < count; i++) {
		struct plan_entry *entry = &plan->entries[i];

		if (is_below(entry->path, path)) {
			map_remove(&plan->entry_index, entry->path);
			free(entry->path);
			free(entry->source);
		} else {
			plan->entries[kept++] = *entry;
		}
	}
	plan->entry_count = kept;
	if (kept < count)
		reindex(plan);
}

static int compare_paths(const void *one, const void *other)
{
	return strcmp(((const struct plan_entry *)one)->path,
		      ((const struct plan_entry *)other)->path);
}

void entries_sort(struct plan *plan)
{
	qsort(plan->entries, plan->entry_count, sizeof(*plan->entries), compare_paths);
	reindex(plan);
}

const char *entries_find_planted_link(const struct real_path *real, const struct strlist *folders)
{
	for (size_t i = 0; i < real->links.count; i++)
		for (size_t j = 0; j < folders->count; j++)
			if (path_within(real->links.items[i], folders->items[j]) &&
			    !path_within(real->path, folders->items[j]))
				return real->links.items[i];
	return NULL;
}
