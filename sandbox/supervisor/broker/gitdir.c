#include "sandbox/supervisor/broker/gitdir.h"

#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/text.h"
#include "sandbox/plan/plan.h"

#include <strings.h>

static const char *const controls[] = { "hooks", "config", "config.worktree", "commondir" };
/* Names in these are the user's branches and the like, and mean nothing to git. */
static const char *const stores[] = { "refs", "logs", "objects" };
/* These hold further repositories' folders. */
static const char *const nests[] = { "modules", "worktrees" };

/* Some file systems, such as Windows drives under WSL, ignore case. */
static bool is_among(const char *name, const char *const *names, size_t count)
{
	while (count > 0 && strcasecmp(name, names[count - 1]) != 0)
		count--;
	return count > 0;
}

static size_t find_root(const struct plan *plan, const char *path)
{
	const struct plan_entry *entry = plan_entry_for(plan, path);
	const char *plain = strcasestr(path, "/.git/"), *bare = strcasestr(path, ".git/");

	if (plain)
		return (size_t)(plain - path) + strlen("/.git");
	if (strcasecmp(path_name(path), ".git") == 0)
		return strlen(path);
	if (bare)
		return (size_t)(bare - path) + strlen(".git");
	/* A gitdir: file may point to a folder of any name. */
	return entry->repository ? strlen(entry->path) : 0;
}

static size_t find_control(const char *path, size_t root, bool redirects)
{
	char *copy = mem_strdup(path), *rest = copy + root + 1;
	const char *name = strsep(&rest, "/");
	size_t len = 0;

	if (redirects && is_among(name, nests, COUNT_OF(nests)))
		len = strlen(path);
	if (is_among(name, stores, COUNT_OF(stores)))
		name = NULL;
	while (name && !is_among(name, controls, COUNT_OF(controls)))
		name = strsep(&rest, "/");
	if (name)
		len = (size_t)(name - copy) + strlen(name);
	free(copy);
	return len;
}

/*
 * git tries out links in each new submodule's folder with one that leads to a neighbour, and what
 * is in a neighbour is guarded like all else in a nest.
 */
static bool only_tests_links(const struct need *need, size_t root)
{
	return text_is(need->link, "testing") && strchr(need->place->path + root + 1, '/');
}

struct gitdir gitdir_find(const struct plan *plan, const struct need *need)
{
	const char *path = need->place->path;
	size_t root = find_root(plan, path);
	bool redirects = need->redirects;

	if (root == 0)
		return (struct gitdir){ 0 };
	if (!path[root])
		return (struct gitdir){ root, redirects ? root : 0 };
	redirects &= !only_tests_links(need, root);
	return (struct gitdir){ root, find_control(path, root, redirects) };
}
