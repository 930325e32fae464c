/*
 * An agent makes its worktrees during the run, in a control folder, so no mount can follow them.
 * They stay read-only to the kernel, and each path in one counts as its namesake in the workspace.
 */
#include "sandbox/plan/entries.h"

#define LEVEL "/*"

static size_t folder_length(const char *pattern, size_t *depth)
{
	size_t len = strlen(pattern);

	for (*depth = 0; len > strlen(LEVEL) && text_starts(pattern + len - strlen(LEVEL), LEVEL);
	     ++*depth)
		len -= strlen(LEVEL);
	return len;
}

void worktrees_add(struct plan *plan, const struct strlist *patterns)
{
	for (size_t i = 0; i < patterns->count && plan_access(plan, plan->cwd) == PLAN_WRITE; i++) {
		size_t depth, len = folder_length(patterns->items[i], &depth);
		char *folder = mem_strndup(patterns->items[i], len);

		/* Its last name is not followed: a project could lead it into any control folder.
		 */
		*strrchr(folder, '/') = '\0';
		char *above = real_path_of(NULL, folder);
		strlist_take(&plan->worktrees,
			     mem_printf("%s%s", above, patterns->items[i] + strlen(folder)));
		free(above);
		free(folder);
	}
}

/* A .claude or .git beside the worktrees would steer them all. name starts with its slash. */
static bool is_control_name(const struct plan *plan, const char *name)
{
	char *path = mem_printf("%s%.*s", plan->cwd, (int)(strchrnul(name + 1, '/') - name), name);
	bool is_control = plan_entry_for(plan, path)->access == PLAN_PROTECTED;

	free(path);
	return is_control;
}

bool plan_find_worktree(const struct plan *plan, const char *path, const char **inner)
{
	for (size_t i = 0; i < plan->worktrees.count; i++) {
		size_t depth, len = folder_length(plan->worktrees.items[i], &depth);

		if (strncmp(path, plan->worktrees.items[i], len) != 0 || !strchr("/", path[len]))
			continue;
		const struct plan_entry *entry = plan_entry_for(plan, path);
		if (entry->access != PLAN_PROTECTED || entry->repository ||
		    strlen(entry->path) > len)
			return false;
		for (*inner = path + len; depth && **inner; depth--) {
			if (is_control_name(plan, *inner))
				return false;
			*inner = strchrnul(*inner + 1, '/');
		}
		if (depth)
			*inner = NULL;
		return true;
	}
	return false;
}

char *worktrees_find_namesake(const struct plan *plan, const char *path)
{
	const char *inner;

	return plan_find_worktree(plan, path, &inner) && inner
		       ? mem_printf("%s%s", plan->cwd, inner)
		       : NULL;
}
