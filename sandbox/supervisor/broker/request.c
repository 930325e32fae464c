#include "sandbox/supervisor/broker/request.h"

#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/text.h"
#include "sandbox/plan/plan.h"
#include "sandbox/supervisor/ask/ask.h"
#include "sandbox/supervisor/broker/program_quirks.h"
#include "sandbox/supervisor/command.h"

#include <errno.h>

/* What a record asks for, and an allow opens. */
struct request {
	const struct permit *permit;
	const struct crossing *crossing;
	const struct caller *caller;
	const struct need *need;
	const char *draft; /* the file that is really being made, in order to save the need's */
	enum file_op op;
	char *path;
	bool subtree;
	char *move;    /* of FILE_RENAME: permit_name_move() */
	bool control;  /* a control file, which no allow rule may settle */
	bool gits_own; /* the rest of a repository's folder, which is no control file to git */
};

/* Widens the request to the folder that is the first len bytes of its path, if it may. */
static bool widen(struct request *request, size_t len)
{
	const struct need *need = request->need;
	char *folder = mem_strndup(need->place->path, len);
	bool is_folder = need->place->path[len] || need->whole || place_is(need->place, S_IFDIR);

	if (len == 0 || !is_folder || !permit_may_span(request->permit, folder, need)) {
		free(folder);
		return false;
	}
	free(request->path);
	request->path = folder;
	request->subtree = true;
	return true;
}

static size_t find_named_folder(const struct request *request)
{
	const struct caller *caller = request->caller;
	const char *path = request->need->place->path;
	size_t named = caller_names(caller, request->permit->view, path);

	if (!named && habit_works_in_cwd(caller) && caller->cwd && path_within(path, caller->cwd))
		return strlen(caller->cwd);
	return named;
}

static void group(struct request *request)
{
	const struct need *need = request->need;
	const char *path = need->place->path;
	const struct gitdir git = permit_find_gitdir(request->permit, need);
	const struct plan_entry *entry = plan_entry_for(request->permit->plan, path);
	size_t named;

	request->op = need->op;
	request->path = mem_strdup(path);
	request->control = git.control || entry->access == PLAN_PROTECTED;
	if (caller_is_git(request->caller) &&
	    widen(request, git.control ? git.control : git.root)) {
		/* A repository that does not exist yet is a new folder like any other. */
		if (path[git.root] || place_exists(need->place))
			request->op = FILE_WRITE;
		request->gits_own = !git.control && (entry->repository || !request->control);
		request->control = !request->gits_own;
		return;
	}
	named = find_named_folder(request);
	if ((need->op == FILE_DELETE || named >= git.control) && widen(request, named))
		return;
	if (need->whole)
		widen(request, strlen(path));
}

/* A move to a new name is one record, unless an end of it belongs to something larger. */
static void join_rename(struct request *request)
{
	const struct crossing *crossing = request->crossing;

	if (request->op != FILE_DELETE || !text_is(request->path, crossing->places[0].path) ||
	    request->subtree != request->need->whole || crossing->need_count != 2 ||
	    permit_covers(request->permit, &crossing->needs[1]))
		return;
	request->move = permit_name_move(request->permit, crossing);
	if (request->move)
		request->op = FILE_RENAME;
}

static json_t *make_evidence(const struct request *request)
{
	const struct command *command = request->permit->command;
	const struct crossing *crossing = request->crossing;
	const struct call *call = crossing->call;
	json_t *evidence = json_object(), *argv = doc_texts(request->caller->argv.items);
	json_t *commands_argv = doc_texts(command->argv.items);

	if (!json_equal(argv, commands_argv) || command->shell)
		json_object_set(evidence, "caller", argv);
	if (!request->subtree)
		doc_set_text(evidence, "draft", request->draft);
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

static bool review(const struct request *request)
{
	const struct command *command = request->permit->command;
	json_t *action = json_pack("{s:s, s:s, s:o, s:s}", "kind", "file", "op",
				   action_op_name(request->op), "path", doc_text(request->path),
				   "scope", request->subtree ? "subtree" : "exact");
	struct ask_request question = { .action = action,
					.command = command,
					.evidence = make_evidence(request),
					.is_control_file = request->control,
					.is_git_data = request->gits_own };
	struct verdict verdict = { 0 };

	if (request->move)
		doc_set_text(action, "to", request->crossing->places[1].path);
	command_describe(command, action);
	ask_review(request->permit->ask, &question, &verdict);
	json_decref(action);
	json_decref(question.evidence);
	return verdict_allows(&verdict);
}

/* All files are one topic, since an allow for one may cover any other. No host has this name. */
#define FILES_TOPIC "/"

static enum decision ask_for(struct request request)
{
	struct grants *grants = request.permit->command->grants;
	enum decision decision = DECISION_DENY;
	const char *key;

	group(&request);
	join_rename(&request);
	key = request.move ? request.move : request.path;
	if (grants_find_file(grants, request.op, key, request.subtree) == DECISION_REVIEW &&
	    call_is_waiting(request.crossing->call))
		decision = DECISION_REVIEW;
	if (decision == DECISION_REVIEW && grants_begin_review(grants, FILES_TOPIC)) {
		decision = review(&request) ? DECISION_ALLOW : DECISION_DENY;
		grants_end_review(grants, FILES_TOPIC);
		grants_add_file(grants, request.op, key, request.subtree,
				decision == DECISION_ALLOW);
	}
	free(request.move);
	free(request.path);
	return decision;
}

/* A draft says nothing to a reviewer, so the record names the file that it is to replace. */
static enum decision ask_for_draft(struct request request, const char *path, bool certain)
{
	const struct permit *permit = request.permit;
	const char *draft = request.need->place->path;
	struct place place;
	struct need saved = { .place = &place };
	enum decision decision;
	bool allowed, fits;

	place_init(&place, path, permit->view, permit->plan);
	saved.op = place_exists(&place) ? FILE_WRITE : FILE_CREATE;
	fits = place.side == PLACE_OUTSIDE && !place_is(&place, S_IFDIR) &&
	       plan_access(permit->plan, path) == plan_access(permit->plan, draft);
	allowed = fits && permit_covers(permit, &saved);
	fits &= allowed || certain || place_exists(&place);
	if (fits) {
		request.need = &saved;
		request.draft = draft;
	}
	decision = allowed ? DECISION_ALLOW : ask_for(request);
	if (decision == DECISION_ALLOW && fits)
		grants_add_file(permit->command->grants, FILE_CREATE, draft, false, true);
	place_release(&place);
	return decision;
}

enum decision request_review(const struct permit *permit, const struct crossing *crossing,
			     const struct need *need)
{
	struct caller caller;
	const struct request request = { permit, crossing, &caller, need, .path = NULL };
	enum decision decision = DECISION_DENY;
	bool certain;
	char *saved = NULL;

	caller_init(&caller, crossing->call->thread);
	if (need->op == FILE_CREATE && !need->whole && crossing->call->path_count == 1 &&
	    !permit_find_gitdir(permit, need).control)
		saved = habit_draft_of(&caller, permit->view, need->place, &certain);
	if (!habit_only_tries(&caller, crossing->call, need))
		decision = saved ? ask_for_draft(request, saved, certain) : ask_for(request);
	free(saved);
	caller_release(&caller);
	return decision;
}
