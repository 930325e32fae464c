#include "sandbox/broker/gitdir.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "sandbox/backend/plan.h"

#include <unistd.h>

static const char *const controls[] = { "hooks", "config", "config.worktree", "commondir" };
/* Names in these are the user's branches and the like, and mean nothing to git. */
static const char *const stores[] = { "refs", "logs", "objects" };
/* These hold further repositories' folders. */
static const char *const nests[] = { "modules", "worktrees" };

static size_t find_root(const struct plan *plan, const char *path)
{
	const struct plan_entry *entry = plan_entry_for(plan, path);
	const char *plain = strstr(path, "/.git/"), *bare = strstr(path, ".git/");
	size_t len = 0;
	char *head;

	if (plain)
		return (size_t)(plain - path) + strlen("/.git");
	if (text_ends(path, "/.git"))
		return strlen(path);
	if (bare)
		return (size_t)(bare - path) + strlen(".git");
	/* A gitdir: file may point to a folder of any name. */
	head = mem_printf("%s/HEAD", entry->path);
	if (entry->origin == ORIGIN_CONTROL && access(head, F_OK) == 0)
		len = strlen(entry->path);
	free(head);
	return len;
}

static size_t find_control(const char *path, size_t root, bool redirects)
{
	char *copy = mem_strdup(path), *rest = copy + root + 1;
	const char *name = strsep(&rest, "/");
	size_t len = 0;

	if (redirects && text_index(name, nests, COUNT_OF(nests)) >= 0)
		len = strlen(path);
	if (text_index(name, stores, COUNT_OF(stores)) >= 0)
		name = NULL;
	while (name && text_index(name, controls, COUNT_OF(controls)) < 0)
		name = strsep(&rest, "/");
	if (name)
		len = (size_t)(name - copy) + strlen(name);
	free(copy);
	return len;
}

struct gitdir gitdir_find(const struct plan *plan, const char *path, bool redirects)
{
	size_t root = find_root(plan, path);

	if (root == 0)
		return (struct gitdir){ 0 };
	if (!path[root])
		return (struct gitdir){ root, redirects ? root : 0 };
	return (struct gitdir){ root, find_control(path, root, redirects) };
}
