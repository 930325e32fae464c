#include "sandbox/supervisor/broker/worktree.h"

#include "policy/known/git.h"
#include "sandbox/plan/plan.h"
#include "sandbox/supervisor/command.h"

/* Where a repository keeps its worktrees, and the branches that agents make for them. */
static const char worktree_data[] = "/worktrees /worktrees/*";
static const char branch_data[] = "/refs/heads/worktree-* /logs/refs/heads/worktree-* /packed-refs "
				  "/packed-refs.* /reftable/*";
static const char branch_folders[] = "/logs /logs/refs /logs/refs/heads";

/* The top of a worktree is the agent's to make and remove. */
bool worktree_is_ordinary(const struct plan *plan, const struct file_change *change)
{
	const char *path = change->pinned->path, *inner;

	return plan_find_worktree(plan, path, &inner) && plan_access(plan, path) == PLAN_WRITE &&
	       (*inner || change->op == FILE_METADATA);
}

/* Only git writes a control file, and so with what a commit has. The agent keeps notes beside. */
static bool is_upkeep(const struct plan *plan, const struct file_change *change, bool by_git)
{
	const char *path = change->pinned->path, *inner;
	const struct plan_entry *entry = plan_entry_for(plan, path);
	const bool makes_folder = change->op == FILE_CREATE && change->whole && !change->redirects;

	if (plan_find_worktree(plan, path, &inner))
		return by_git || change->op == FILE_DELETE || worktree_is_ordinary(plan, change) ||
		       (makes_folder && (!inner || !*inner));
	for (size_t i = 0; makes_folder && i < plan->worktrees.count; i++)
		if (path_within(plan->worktrees.items[i], path))
			return true;
	inner = path + strlen(entry->path);
	if (!entry->repository || change->link)
		return false;
	if (text_list_matches(worktree_data, inner))
		return by_git || change->op == FILE_DELETE || !git_control_length(inner + 1);
	return by_git && (text_list_matches(branch_data, inner) ||
			  (makes_folder && text_list_has(branch_folders, inner)));
}

static bool is_all_upkeep(const struct plan *plan, const struct crossing *crossing, bool by_git)
{
	for (size_t i = 0; i < crossing->change_count; i++)
		if (!is_upkeep(plan, &crossing->changes[i], by_git))
			return false;
	return true;
}

static bool is_agents_upkeep(const struct plan *plan, struct commands *commands,
			     const struct crossing *crossing)
{
	struct command command;

	if (!is_all_upkeep(plan, crossing, true) ||
	    commands_find_grants(commands, crossing->call->thread, &command, ERROR_IGNORED) < 0)
		return false;
	const struct exec *exec = &command.image->exec;
	bool by_git =
		exec_is_git(exec) && exec->file && plan_access(plan, exec->file) != PLAN_WRITE;
	bool allowed =
		image_is_agent_itself(command.image) && is_all_upkeep(plan, crossing, by_git);
	command_release(&command);
	return allowed;
}

bool worktree_allows(const struct plan *plan, struct commands *commands,
		     const struct crossing *crossing)
{
	if (!plan->worktrees.count || !crossing->change_count)
		return false;
	for (size_t i = 0; i < crossing->change_count; i++)
		if (!worktree_is_ordinary(plan, &crossing->changes[i]))
			return is_agents_upkeep(plan, commands, crossing);
	return true;
}
