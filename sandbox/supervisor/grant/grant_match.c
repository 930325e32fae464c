#include "sandbox/supervisor/grant/grant_match.h"

#include "policy/known/git.h"
#include "sandbox/plan/plan.h"
#include "sandbox/supervisor/broker/crossing.h"
#include "sandbox/supervisor/broker/worktree.h"
#include "sandbox/supervisor/command.h"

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

/*
 * git tries out links in each new submodule's folder with one that leads to a neighbour, whose
 * own control files are guarded too.
 */
static bool only_tests_links(const struct file_change *change, size_t root)
{
	return text_is(change->link, "testing") && strchr(change->pinned->path + root + 1, '/');
}

static size_t find_control(const struct file_change *change, size_t root)
{
	const char *path = change->pinned->path;

	if (!path[root])
		return change->redirects ? root : 0;
	size_t len = git_control_length(path + root + 1);
	if (len)
		return root + 1 + len;
	if (!change->redirects || only_tests_links(change, root))
		return 0;
	return git_holds_repositories(path + root + 1) ? strlen(path) : 0;
}

/* A repository that the command itself has made holds nothing to guard. */
struct gitdir grant_match_find_gitdir(const struct grant_match *match,
				      const struct file_change *change)
{
	size_t len = find_root(match->plan, change->pinned->path);
	struct gitdir git = { len, len ? find_control(change, len) : 0 };
	char *root = mem_strndup(change->pinned->path, git.root);

	if (git.control && grants_has_made(match->command->grants, AT_FDCWD, root))
		git.control = 0;
	free(root);
	return git;
}

/* A subtree stops short of the home folder, and reaches into no control file from around it. */
bool grant_match_may_span(const struct grant_match *match, const char *folder,
			  const struct file_change *change)
{
	return !path_within(match->home, folder) &&
	       plan_access(match->plan, folder) == plan_access(match->plan, change->pinned->path);
}

static bool allows(const struct grant_match *match, enum file_op op, const char *path, bool subtree)
{
	const struct grants *grants = match->command->grants;

	if (grants_find_file(grants, op, path, subtree) == DECISION_ALLOW)
		return true;
	return (op == FILE_CREATE || op == FILE_METADATA) &&
	       grants_find_file(grants, FILE_WRITE, path, subtree) == DECISION_ALLOW;
}

static bool subtree_covers(const struct grant_match *match, const char *folder,
			   const struct file_change *change, struct gitdir git)
{
	const size_t len = strlen(folder);

	/* Deleting a folder takes along the hooks of a repository in it; nothing else does. */
	if (change->op != FILE_DELETE && len < git.control)
		return false;
	if (allows(match, change->op, folder, true))
		return true;
	/* Whatever fills folders ends by giving them their mode and times. */
	if (change->op == FILE_METADATA && pinned_path_is(change->pinned, S_IFDIR) &&
	    allows(match, FILE_CREATE, folder, true))
		return true;
	/* git writes by making, renaming and deleting files. */
	return git.root && len == (git.control ? git.control : git.root) &&
	       allows(match, FILE_WRITE, folder, true);
}

static bool is_granted(const struct grant_match *match, const struct file_change *change,
		       struct gitdir git)
{
	const bool moves_folder = change->whole && change->redirects;
	bool covered = !moves_folder && allows(match, change->op, change->pinned->path, false);
	char *folder = mem_strdup(change->pinned->path);

	for (; !covered && *folder && grant_match_may_span(match, folder, change);
	     *strrchr(folder, '/') = '\0')
		covered = subtree_covers(match, folder, change, git);
	free(folder);
	return covered;
}

bool grant_match_covers(const struct grant_match *match, const struct file_change *change)
{
	const struct gitdir git = grant_match_find_gitdir(match, change);

	/* What the command made is its own, unless a link or a move would put hooks there. */
	if (pinned_path_exists(change->pinned) && !(change->redirects && git.control) &&
	    grants_has_made(match->command->grants, change->pinned->file, ""))
		return true;
	return is_granted(match, change, git) || worktree_is_ordinary(match->plan, change);
}

bool grant_match_was_refused(const struct grant_match *match, const struct file_change *change)
{
	char *folder = mem_strdup(change->pinned->path);
	bool refused = false;

	for (; !refused && *folder; *strrchr(folder, '/') = '\0')
		refused = grants_find_file(match->command->grants, change->op, folder, true) ==
			  DECISION_DENY;
	free(folder);
	return refused;
}

char *grant_match_name_move(const struct grant_match *match, const struct crossing *crossing)
{
	const struct file_change *from = &crossing->changes[0], *to = &crossing->changes[1];

	if (crossing->call->kind != CALL_RENAME || crossing->change_count != 2 ||
	    to->op != FILE_CREATE || plan_access(match->plan, to->pinned->path) == PLAN_PROTECTED ||
	    grant_match_find_gitdir(match, to).control)
		return NULL;
	/* No resolved path has two slashes in a row. */
	return mem_printf("%s/%s", from->pinned->path, to->pinned->path);
}

const struct file_change *grant_match_find_ungranted(const struct grant_match *match,
						     const struct crossing *crossing)
{
	char *move = grant_match_name_move(match, crossing);
	bool may_move = move && allows(match, FILE_RENAME, move, crossing->changes[0].whole);

	free(move);
	for (size_t i = 0; !may_move && i < crossing->change_count; i++)
		if (!grant_match_covers(match, &crossing->changes[i]))
			return &crossing->changes[i];
	return NULL;
}

void grant_match_follow_move(const struct grant_match *match, const struct crossing *crossing)
{
	const struct file_change *from = &crossing->changes[0];
	char *move = grant_match_name_move(match, crossing);

	if (move && !grants_has_made(match->command->grants, from->pinned->file, "") &&
	    is_granted(match, from, grant_match_find_gitdir(match, from)))
		grants_add_file(match->command->grants, FILE_DELETE, crossing->paths[1].path,
				from->whole, true);
	free(move);
}
