/* What the plan opens beyond its profile: an agent's own files, and the host's sockets. */
#include "sandbox/plan/entries.h"

static bool profile_denies(const struct plan *plan, const char *path)
{
	const struct plan_entry *entry = plan_entry_for(plan, path);

	return entry->access == PLAN_CLOSED && entry->origin == ORIGIN_PROFILE && entry->path[1];
}

static bool may_open(const struct plan *plan, const struct real_path *real,
		     const struct strlist *writable)
{
	return !entries_find_planted_link(real, writable) &&
	       !entries_find_planted_link(real, &plan->workspace) &&
	       !profile_denies(plan, real->path);
}

static void open_for_agent(struct plan *plan, const char *path, enum plan_access access,
			   const struct strlist *writable)
{
	struct real_path real;

	real_path_init(&real, NULL, path);
	if (may_open(plan, &real, writable)) {
		/* A read-only mount in its writable folder would keep it from being replaced. */
		if (entries_around(plan, real.path)->access == PLAN_WRITE)
			access = PLAN_WRITE;
		if (plan_access(plan, real.path) < access)
			entries_put(plan, real.path, real.type, access, ORIGIN_AGENT);
		entries_show_links(plan, &real);
	}
	real_path_release(&real);
}

static void layer_for_agent(struct plan *plan, const char *path, const struct strlist *writable)
{
	struct real_path real;

	real_path_init(&real, NULL, path);
	if (plan->confined && real.type == S_IFDIR && may_open(plan, &real, writable))
		entries_put(plan, real.path, S_IFDIR, PLAN_WRITE, ORIGIN_CACHE);
	real_path_release(&real);
}

static bool stays_closed(const struct plan_preset *preset, const char *path)
{
	bool found = false;

	for (size_t i = 0; i < preset->closed.count && !found; i++) {
		if (!text_is(path_name(preset->closed.items[i]), path_name(path)))
			continue;
		char *real = real_path_of(NULL, preset->closed.items[i]);
		found = text_is(real, path);
		free(real);
	}
	return found;
}

/*
 * An agent's credential lies directly in its own folder, and it must be able to refresh it. One
 * that stays closed has the agent as its origin too, so that it cannot be created.
 */
static void open_own_credentials(struct plan *plan, const struct plan_preset *preset)
{
	for (size_t i = 0; i < plan->entry_count; i++) {
		struct plan_entry *entry = &plan->entries[i];
		const struct plan_entry *around = entries_around(plan, entry->path);

		if (entry->origin == ORIGIN_CREDENTIAL && around->origin == ORIGIN_AGENT &&
		    path_name(entry->path) == entry->path + strlen(around->path) + 1) {
			if (!stays_closed(preset, entry->path))
				entry->access = around->access;
			entry->origin = ORIGIN_AGENT;
		}
	}
}

void opened_paths_add_sockets(struct plan *plan, const struct strlist *sockets)
{
	for (size_t i = 0; i < sockets->count; i++) {
		struct real_path real;

		real_path_init(&real, plan->cwd, sockets->items[i]);
		if (may_open(plan, &real, &plan->workspace)) {
			strlist_add(&plan->unix_sockets, real.path);
			if (plan_access(plan, real.path) == PLAN_CLOSED)
				entries_put(plan, real.path, real.type, PLAN_READ, ORIGIN_FLAG);
			entries_show_links(plan, &real);
		}
		real_path_release(&real);
	}
}

void opened_paths_add_preset(struct plan *plan, const struct plan_preset *preset)
{
	struct strlist writable = STRLIST_INIT;

	for (size_t i = 0; i < preset->writable.count; i++)
		strlist_take(&writable, real_path_of(NULL, preset->writable.items[i]));
	for (size_t i = 0; i < preset->writable.count; i++)
		open_for_agent(plan, preset->writable.items[i], PLAN_WRITE, &writable);
	for (size_t i = 0; i < preset->readable.count; i++)
		open_for_agent(plan, preset->readable.items[i], PLAN_READ, &writable);
	for (size_t i = 0; i < preset->layered.count; i++)
		layer_for_agent(plan, preset->layered.items[i], &writable);
	strlist_add_all(&plan->logins, preset->logins.items);
	plan->login_count = preset->login_count;
	open_own_credentials(plan, preset);
	opened_paths_add_sockets(plan, &preset->sockets);
	strlist_release(&writable);
}
