#include "sandbox/plan/found_controls.h"

struct found_controls {
	pthread_mutex_t lock;
	struct map index;
	struct plan_entry *
		*entries; /* none is freed during the run, since any thread may hold it */
	size_t count;
	size_t capacity;
};

struct found_controls *found_controls_new(void)
{
	struct found_controls *found = mem_alloc(sizeof(*found));

	pthread_mutex_init(&found->lock, NULL);
	return found;
}

void found_controls_free(struct found_controls *found)
{
	if (!found)
		return;
	for (size_t i = 0; i < found->count; i++) {
		free(found->entries[i]->path);
		free(found->entries[i]->source);
		free(found->entries[i]);
	}
	map_release(&found->index, NULL);
	free((void *)found->entries);
	free(found);
}

void found_controls_add(const struct plan *plan, const struct plan_entry *entry, const char *top)
{
	const struct plan_entry *around = plan_entry_for(plan, entry->path);
	struct found_controls *found = plan->found;

	if (around->access != PLAN_WRITE || text_is(around->path, entry->path))
		return;
	struct plan_entry *copy = mem_alloc(sizeof(*copy));
	*copy = (struct plan_entry){ mem_strdup(entry->path),  PLAN_PROTECTED,
				     ORIGIN_CONTROL,           .repository = entry->repository,
				     .guarded = true,          .disposable = entry->disposable,
				     .source = mem_strdup(top) };
	pthread_mutex_lock(&found->lock);
	found->entries = (struct plan_entry **)mem_grow((void *)found->entries, found->count,
							&found->capacity, sizeof(void *));
	found->entries[found->count++] = copy;
	map_put(&found->index, copy->path, copy);
	pthread_mutex_unlock(&found->lock);
}

void found_controls_forget(const struct plan *plan, const char *top)
{
	struct found_controls *found = plan->found;

	pthread_mutex_lock(&found->lock);
	for (size_t i = 0; i < found->count; i++)
		if (found->entries[i]->disposable && text_is(found->entries[i]->source, top))
			map_remove(&found->index, found->entries[i]->path);
	pthread_mutex_unlock(&found->lock);
}

const struct plan_entry *found_controls_refine(struct found_controls *found,
					       const struct plan_entry *entry, const char *path)
{
	const struct plan_entry *closer = NULL;

	if (!found || entry->access != PLAN_WRITE)
		return entry;
	char *at = mem_strdup(path);
	pthread_mutex_lock(&found->lock);
	while (found->count && strlen(at) > strlen(entry->path) &&
	       !(closer = map_get(&found->index, at)))
		path_go_up(at);
	pthread_mutex_unlock(&found->lock);
	free(at);
	return closer ? closer : entry;
}

bool found_controls_is_git_folder(const char *folder, const char *coming)
{
	static const char *const parts[] = { "HEAD", "objects", "refs" };
	bool is = !text_ends(folder, "/.git") && !strstr(folder, "/.git/") &&
		  (!coming || text_index(coming, parts, COUNT_OF(parts)) >= 0);

	for (size_t i = 0; is && i < COUNT_OF(parts); i++) {
		char *path = path_resolve(folder, parts[i]);

		is = text_is(coming, parts[i]) || access(path, F_OK) == 0;
		free(path);
	}
	return is;
}

static void add_if_below(struct strlist *paths, const struct plan_entry *entry, const char *folder)
{
	if (entry->guarded && path_within(entry->path, folder) && !text_is(entry->path, folder))
		strlist_add(paths, entry->path);
}

void found_controls_list_below(const struct plan *plan, const char *folder, bool with_disposable,
			       struct strlist *paths)
{
	struct found_controls *found = plan->found;

	for (size_t i = 0; i < plan->entry_count; i++)
		add_if_below(paths, &plan->entries[i], folder);
	if (!found)
		return;
	pthread_mutex_lock(&found->lock);
	for (size_t i = 0; i < found->count; i++)
		if (with_disposable || !found->entries[i]->disposable)
			add_if_below(paths, found->entries[i], folder);
	pthread_mutex_unlock(&found->lock);
}
