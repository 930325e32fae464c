#include "sandbox/broker/permit.h"

#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/text.h"
#include "sandbox/backend/plan.h"
#include "sandbox/broker/caller.h"
#include "sandbox/broker/gitdir.h"
#include "sandbox/supervisor/ask.h"
#include "sandbox/supervisor/command.h"

#include <errno.h>
#include <fcntl.h>

/* What a record asks for, and an allow opens. */
struct request {
	enum file_op op;
	char *path;
	bool subtree;
	bool control;  /* a control file, which no allow rule may settle */
	bool gits_own; /* the rest of a repository's folder, which is no control file to git */
	const struct need *destination; /* of FILE_RENAME */
};

static bool has_made(const struct permit *permit, int folder, const char *name)
{
	char identity[PLACE_IDENTITY_SIZE];

	return place_identify(folder, name, identity) == 0 &&
	       grants_has_made(permit->command->grants, identity);
}

/* A repository that the command itself has made holds nothing to guard. */
static struct gitdir find_gitdir(const struct permit *permit, const struct need *need)
{
	struct gitdir git = gitdir_find(permit->plan, need->place->path, need->redirects);
	char *root = mem_strndup(need->place->path, git.root);

	if (git.control && has_made(permit, AT_FDCWD, root))
		git.control = 0;
	free(root);
	return git;
}

/* A subtree stops short of the home folder, and reaches into no control file from around it. */
static bool may_span(const struct permit *permit, const char *folder, const struct need *need)
{
	return !path_within(permit->home, folder) &&
	       plan_access(permit->plan, folder) == plan_access(permit->plan, need->place->path);
}

static bool allows(const struct permit *permit, enum file_op op, const char *path, bool subtree)
{
	const struct grants *grants = permit->command->grants;

	if (grants_find_file(grants, op, path, subtree) == GRANT_ALLOWED)
		return true;
	return (op == FILE_CREATE || op == FILE_METADATA) &&
	       grants_find_file(grants, FILE_WRITE, path, subtree) == GRANT_ALLOWED;
}

static bool subtree_covers(const struct permit *permit, const char *folder, const struct need *need,
			   struct gitdir git)
{
	const size_t len = strlen(folder);

	/* Removing a folder takes along the hooks of a repository in it; nothing else reaches them.
	 */
	if (need->op != FILE_DELETE && len < git.control)
		return false;
	if (allows(permit, need->op, folder, true))
		return true;
	/* git writes by making, renaming and deleting files. */
	return git.root && len == (git.control ? git.control : git.root) &&
	       allows(permit, FILE_WRITE, folder, true);
}

/* An agent's own edit tool saves PATH by writing PATH.tmp.SOMETHING and renaming that. */
static bool is_draft(const struct permit *permit, const struct need *need)
{
	const char *path = need->place->path, *suffix = strstr(need->place->name, ".tmp.");
	char *final;
	bool draft;

	if (!suffix || need->op != FILE_CREATE || need->whole || need->redirects ||
	    !permit->command->tool_call || permit->command->shell)
		return false;
	final = mem_strndup(path, (size_t)(suffix - path));
	draft = allows(permit, FILE_WRITE, final, false);
	free(final);
	return draft;
}

static bool is_covered(const struct permit *permit, const struct need *need)
{
	const struct place *place = need->place;
	const bool moves_folder = need->whole && (need->redirects || need->op == FILE_DELETE);
	bool covered = false;
	struct gitdir git;
	char *folder;

	if (place_exists(place) && has_made(permit, place->file, ""))
		return true;
	if ((!moves_folder && allows(permit, need->op, place->path, false)) ||
	    is_draft(permit, need))
		return true;
	git = find_gitdir(permit, need);
	folder = mem_strdup(place->path);
	for (; !covered && *folder && may_span(permit, folder, need); *strrchr(folder, '/') = '\0')
		covered = subtree_covers(permit, folder, need, git);
	free(folder);
	return covered;
}

const struct need *permit_find_lack(const struct permit *permit, const struct crossing *crossing)
{
	for (size_t i = 0; i < crossing->need_count; i++)
		if (!is_covered(permit, &crossing->needs[i]))
			return &crossing->needs[i];
	return NULL;
}

/* Widens the request to the folder that is the first len bytes of its path, if it may. */
static bool widen(const struct permit *permit, struct request *request, const struct need *need,
		  size_t len)
{
	char *folder = mem_strndup(need->place->path, len);
	bool is_folder = need->place->path[len] || need->whole || place_is(need->place, S_IFDIR);

	if (len == 0 || !is_folder || !may_span(permit, folder, need)) {
		free(folder);
		return false;
	}
	free(request->path);
	request->path = folder;
	request->subtree = true;
	return true;
}

static struct request group(const struct permit *permit, const struct caller *caller,
			    const struct need *need)
{
	const char *path = need->place->path;
	const struct gitdir git = find_gitdir(permit, need);
	struct request request = {
		.op = need->op,
		.path = mem_strdup(path),
		.control = git.control || plan_access(permit->plan, path) == PLAN_PROTECTED,
	};
	size_t named;

	if (caller_is_git(caller) &&
	    widen(permit, &request, need, git.control ? git.control : git.root)) {
		/* A repository that does not exist yet is a new folder like any other. */
		if (path[git.root] || place_exists(need->place))
			request.op = FILE_WRITE;
		request.control = git.control;
		request.gits_own = !git.control;
		return request;
	}
	named = caller_names(caller, permit->view, path);
	if ((need->op == FILE_DELETE || named >= git.control) &&
	    widen(permit, &request, need, named))
		return request;
	if (need->whole)
		widen(permit, &request, need, strlen(path));
	return request;
}

/* A move to a new name is one record, unless an end of it belongs to something larger. */
static void join_rename(const struct permit *permit, const struct crossing *crossing,
			struct request *request)
{
	const struct need *to = &crossing->needs[1];

	if (crossing->call->kind != CALL_RENAME || crossing->need_count != 2 ||
	    request->op != FILE_DELETE || to->op != FILE_CREATE ||
	    !text_is(request->path, crossing->places[0].path) || is_covered(permit, to) ||
	    plan_access(permit->plan, to->place->path) == PLAN_PROTECTED ||
	    find_gitdir(permit, to).control)
		return;
	request->op = FILE_RENAME;
	request->destination = to;
}

static json_t *make_evidence(const struct permit *permit, const struct crossing *crossing,
			     const struct caller *caller, const struct request *request)
{
	json_t *evidence = json_object(), *argv = doc_texts(caller->argv.items);
	json_t *commands_argv = doc_texts(permit->command->argv.items);
	const struct call *call = crossing->call;

	if (request->control || request->gits_own)
		json_object_set_new(evidence, "protected", json_boolean(request->control));
	if (!json_equal(argv, commands_argv) || permit->command->shell)
		json_object_set(evidence, "caller", argv);
	if (call->kind == CALL_SYMLINK)
		doc_set_text(evidence, "link_target", call->text);
	if (call->kind == CALL_LINK)
		doc_set_text(evidence, "hard_link", crossing->places[1].path);
	if (call->kind == CALL_RENAME && request->op == FILE_DELETE)
		doc_set_text(evidence, "moved_to", crossing->places[1].path);
	json_decref(argv);
	json_decref(commands_argv);
	return evidence;
}

static bool review(const struct permit *permit, const struct request *request, json_t *evidence)
{
	json_t *action = json_pack("{s:s, s:s, s:o, s:s}", "kind", "file", "op",
				   action_op_name(request->op), "path", doc_text(request->path),
				   "scope", request->subtree ? "subtree" : "exact");
	struct ask_request question = { .action = action,
					.command = permit->command,
					.evidence = evidence };
	struct verdict verdict = { 0 };

	if (request->destination)
		doc_set_text(action, "to", request->destination->place->path);
	command_describe(permit->command, action);
	ask_review(permit->ask, &question, &verdict);
	json_decref(action);
	json_decref(evidence);
	return verdict_allows(&verdict);
}

static void remember(struct grants *grants, const struct request *request, bool allowed)
{
	const struct need *to = request->destination;

	grants_add_file(grants, request->op, request->path, request->subtree, allowed);
	if (!to || !allowed)
		return;
	grants_add_file(grants, FILE_DELETE, request->path, request->subtree, true);
	grants_add_file(grants, FILE_CREATE, to->place->path, to->whole, true);
}

int permit_request(const struct permit *permit, const struct crossing *crossing,
		   const struct need *need)
{
	struct grants *grants = permit->command->grants;
	struct request request;
	struct caller caller;
	bool allowed = false;

	caller_init(&caller, crossing->call->thread);
	request = group(permit, &caller, need);
	join_rename(permit, crossing, &request);
	if (!caller_only_tries(&caller, crossing->call, need) &&
	    grants_find_file(grants, request.op, request.path, request.subtree) == GRANT_UNASKED &&
	    call_is_waiting(crossing->call)) {
		allowed = review(permit, &request,
				 make_evidence(permit, crossing, &caller, &request));
		remember(grants, &request, allowed);
	}
	free(request.path);
	caller_release(&caller);
	return allowed ? 0 : -EROFS;
}
