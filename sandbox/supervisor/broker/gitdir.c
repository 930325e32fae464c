#include "sandbox/supervisor/broker/gitdir.h"

#include "policy/base/path.h"
#include "policy/base/text.h"
#include "policy/known/git.h"
#include "sandbox/plan/plan.h"

#include <strings.h>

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
	size_t len = git_control_length(path + root + 1);

	if (len)
		return root + 1 + len;
	return redirects && git_holds_repositories(path + root + 1) ? strlen(path) : 0;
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
