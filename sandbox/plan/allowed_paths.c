#include "policy/base/path.h"
#include "sandbox/plan/steps.h"

#include <sys/stat.h>

static const enum plan_access rule_access[] = {
	[PATH_DENY] = PLAN_CLOSED,
	[PATH_READ] = PLAN_READ,
	[PATH_WRITE] = PLAN_WRITE,
};

/* A link on the way that an earlier run could have put there, in one of the folders. */
static const char *planted_link(const struct real_path *real, const struct strlist *folders)
{
	for (size_t i = 0; i < real->links.count; i++)
		for (size_t j = 0; j < folders->count; j++)
			if (path_within(real->links.items[i], folders->items[j]) &&
			    !path_within(real->path, folders->items[j]))
				return real->links.items[i];
	return NULL;
}

static int check_rule(const struct plan *plan, const struct path_rule *rule,
		      const struct real_path *real, const char *home, struct error *err)
{
	const char *link = planted_link(real, &plan->workspace);

	if (link)
		return error_set(
			err,
			"%s is a link in the workspace, where a command could have put it; "
			"if you mean %s, name that",
			link, real->path);
	if (rule->access == PATH_WRITE && !rule->named && path_within(home, real->path) &&
	    strcmp(real->path, plan->cwd) == 0 && plan_access(plan, real->path) != PLAN_WRITE)
		return error_set(err,
				 "the workspace %s is your home folder or above it; run in a "
				 "project's folder, or name it with --read-write",
				 real->path);
	return 0;
}

static int add_rule(struct plan *plan, const struct path_rule *rule, const char *home,
		    struct error *err)
{
	enum plan_access access = rule_access[rule->access];
	const struct plan_entry *same;
	struct real_path real;
	int rc = 0;

	real_path_init(&real, NULL, rule->path);
	same = entries_find(plan, real.path);
	if (plan->confined)
		rc = check_rule(plan, rule, &real, home, err);
	/* Two names for one place: the stricter holds, unless the user named the other. */
	if (!same || same->origin == ORIGIN_SYSTEM || rule->named ||
	    (same->origin != ORIGIN_FLAG && access < same->access))
		entries_put(plan, real.path, real.type, access,
			    rule->named ? ORIGIN_FLAG : ORIGIN_PROFILE);
	entries_show_links(plan, &real);
	real_path_release(&real);
	return rc;
}

int allowed_paths_add_rules(struct plan *plan, const struct config_paths *paths, const char *home,
			    struct error *err)
{
	for (size_t i = 0; i < paths->workspace.count; i++) {
		char *root = real_path_of(NULL, paths->workspace.items[i]);

		if (!strlist_has(&plan->workspace, root))
			strlist_add(&plan->workspace, root);
		free(root);
	}
	for (size_t i = 0; i < paths->count; i++)
		if (paths->rules[i].access != PATH_DENY &&
		    add_rule(plan, &paths->rules[i], home, err) < 0)
			return -1;
	for (size_t i = 0; i < paths->count; i++)
		if (paths->rules[i].access == PATH_DENY && !paths->rules[i].glob)
			entries_restrict(plan, NULL, paths->rules[i].path, PLAN_CLOSED,
					 ORIGIN_PROFILE);
	return 0;
}

static bool profile_denies(const struct plan *plan, const char *path)
{
	const struct plan_entry *entry = plan_entry_for(plan, path);

	return entry->access == PLAN_CLOSED && entry->origin == ORIGIN_PROFILE && entry->path[1];
}

static bool may_open(const struct plan *plan, const struct real_path *real,
		     const struct strlist *writable)
{
	return !planted_link(real, writable) && !planted_link(real, &plan->workspace) &&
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

/* An agent's credential lies directly in its own folder, and it must be able to refresh it. */
static void open_own_credentials(struct plan *plan)
{
	for (size_t i = 0; i < plan->entry_count; i++) {
		struct plan_entry *entry = &plan->entries[i];
		const struct plan_entry *around = entries_around(plan, entry->path);

		if (entry->origin == ORIGIN_CREDENTIAL && around->origin == ORIGIN_AGENT &&
		    path_name(entry->path) == entry->path + strlen(around->path) + 1) {
			entry->access = around->access;
			entry->origin = ORIGIN_AGENT;
		}
	}
}

void allowed_paths_add_preset(struct plan *plan, const struct plan_preset *preset)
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
	open_own_credentials(plan);
	allowed_paths_add_sockets(plan, &preset->sockets);
	strlist_release(&writable);
}

void allowed_paths_add_sockets(struct plan *plan, const struct strlist *sockets)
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
