#include "sandbox/supervisor/grant/grant_match.h"

#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "sandbox/plan/plan.h"
#include "sandbox/supervisor/command.h"

#include <fcntl.h>

static bool has_made(const struct permit *permit, int folder, const char *name)
{
	char identity[PLACE_IDENTITY_SIZE];

	return place_identify(folder, name, identity) == 0 &&
	       grants_has_made(permit->command->grants, identity);
}

/* A repository that the command itself has made holds nothing to guard. */
struct gitdir permit_find_gitdir(const struct permit *permit, const struct need *need)
{
	struct gitdir git = gitdir_find(permit->plan, need);
	char *root = mem_strndup(need->place->path, git.root);

	if (git.control && has_made(permit, AT_FDCWD, root))
		git.control = 0;
	free(root);
	return git;
}

/* A subtree stops short of the home folder, and reaches into no control file from around it. */
bool permit_may_span(const struct permit *permit, const char *folder, const struct need *need)
{
	return !path_within(permit->home, folder) &&
	       plan_access(permit->plan, folder) == plan_access(permit->plan, need->place->path);
}

static bool allows(const struct permit *permit, enum file_op op, const char *path, bool subtree)
{
	const struct grants *grants = permit->command->grants;

	if (grants_find_file(grants, op, path, subtree) == DECISION_ALLOW)
		return true;
	return (op == FILE_CREATE || op == FILE_METADATA) &&
	       grants_find_file(grants, FILE_WRITE, path, subtree) == DECISION_ALLOW;
}

static bool subtree_covers(const struct permit *permit, const char *folder, const struct need *need,
			   struct gitdir git)
{
	const size_t len = strlen(folder);

	/* Deleting a folder takes along the hooks of a repository in it; nothing else does. */
	if (need->op != FILE_DELETE && len < git.control)
		return false;
	if (allows(permit, need->op, folder, true))
		return true;
	/* git writes by making, renaming and deleting files. */
	return git.root && len == (git.control ? git.control : git.root) &&
	       allows(permit, FILE_WRITE, folder, true);
}

static bool is_granted(const struct permit *permit, const struct need *need, struct gitdir git)
{
	const bool moves_folder = need->whole && need->redirects;
	bool covered = !moves_folder && allows(permit, need->op, need->place->path, false);
	char *folder = mem_strdup(need->place->path);

	for (; !covered && *folder && permit_may_span(permit, folder, need);
	     *strrchr(folder, '/') = '\0')
		covered = subtree_covers(permit, folder, need, git);
	free(folder);
	return covered;
}

bool permit_covers(const struct permit *permit, const struct need *need)
{
	const struct gitdir git = permit_find_gitdir(permit, need);

	/* Having made a plain file or an empty folder there is no leave to put hooks behind it. */
	if (place_exists(need->place) && !(need->redirects && git.control) &&
	    has_made(permit, need->place->file, ""))
		return true;
	return is_granted(permit, need, git);
}

bool permit_was_refused(const struct permit *permit, const struct need *need)
{
	char *folder = mem_strdup(need->place->path);
	bool refused = false;

	for (; !refused && *folder; *strrchr(folder, '/') = '\0')
		refused = grants_find_file(permit->command->grants, need->op, folder, true) ==
			  DECISION_DENY;
	free(folder);
	return refused;
}

char *permit_name_move(const struct permit *permit, const struct crossing *crossing)
{
	const struct need *from = &crossing->needs[0], *to = &crossing->needs[1];

	if (crossing->call->kind != CALL_RENAME || crossing->need_count != 2 ||
	    to->op != FILE_CREATE || plan_access(permit->plan, to->place->path) == PLAN_PROTECTED ||
	    permit_find_gitdir(permit, to).control)
		return NULL;
	/* No resolved path has two slashes in a row. */
	return mem_printf("%s/%s", from->place->path, to->place->path);
}

const struct need *permit_find_lack(const struct permit *permit, const struct crossing *crossing)
{
	char *move = permit_name_move(permit, crossing);
	bool may_move = move && allows(permit, FILE_RENAME, move, crossing->needs[0].whole);

	free(move);
	for (size_t i = 0; !may_move && i < crossing->need_count; i++)
		if (!permit_covers(permit, &crossing->needs[i]))
			return &crossing->needs[i];
	return NULL;
}

void permit_follow_move(const struct permit *permit, const struct crossing *crossing)
{
	const struct need *from = &crossing->needs[0];
	char *move = permit_name_move(permit, crossing);

	if (move && !has_made(permit, from->place->file, "") &&
	    is_granted(permit, from, permit_find_gitdir(permit, from)))
		grants_add_file(permit->command->grants, FILE_DELETE, crossing->places[1].path,
				from->whole, true);
	free(move);
}
