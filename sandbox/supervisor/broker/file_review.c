#include "sandbox/supervisor/broker/file_review.h"

#include "sandbox/plan/plan.h"
#include "sandbox/supervisor/ask/ask.h"
#include "sandbox/supervisor/broker/habit.h"
#include "sandbox/supervisor/command.h"

/* What a record asks for, and an allow opens. */
struct file_review {
	const struct grant_match *match;
	const struct crossing *crossing;
	const struct file_change *change;
	struct habit habit;
	const char *draft; /* the file that is really being made, in order to save the change's */
	enum file_op op;
	char *path;
	bool subtree;
	enum file_op also; /* what an allow opens there besides, or the same as op */
	bool installs;     /* the path is the prefix of an install, whose programs ask as one */
	char *move;        /* of FILE_RENAME: grant_match_name_move() */
	bool control;      /* a control file, which no allow rule may settle */
	bool git_data;     /* the rest of a repository's folder, which is no control file to git */
};

/* Widens the request to the folder that is the first len bytes of its path, if it may. */
static bool widen(struct file_review *review, size_t len)
{
	const struct file_change *change = review->change;
	char *folder = mem_strndup(change->pinned->path, len);
	bool is_folder = change->pinned->path[len] || change->whole ||
			 pinned_path_is(change->pinned, S_IFDIR);

	if (len == 0 || !is_folder || !grant_match_may_span(review->match, folder, change)) {
		free(folder);
		return false;
	}
	free(review->path);
	review->path = folder;
	review->subtree = true;
	return true;
}

static void group(struct file_review *review)
{
	const struct file_change *change = review->change;
	const char *path = change->pinned->path;
	const struct habit *habit = &review->habit;
	const struct gitdir git = grant_match_find_gitdir(review->match, change);
	const struct plan_entry *entry = plan_entry_for(review->match->plan, path);

	review->op = change->op;
	review->path = mem_strdup(path);
	review->control = git.control || entry->access == PLAN_PROTECTED;
	if (habit->is_git && widen(review, git.control ? git.control : git.root)) {
		/* A repository that does not exist yet is a new folder like any other. */
		if (path[git.root] || pinned_path_exists(change->pinned))
			review->op = FILE_WRITE;
		review->git_data =
			!git.control &&
			((entry->repository && review->op == FILE_WRITE) || !review->control);
		review->control = !review->git_data;
		return;
	}
	if (widen(review, habit->whole))
		return;
	/* A checkout brings or takes a control folder as a whole. */
	if (habit->is_git && !git.root && entry->origin == ORIGIN_CONTROL &&
	    widen(review, strlen(entry->path)))
		return;
	if (!review->control && !review->match->command->image->under_git &&
	    widen(review, habit->prefix)) {
		review->op = habit->prefix_op;
		review->installs = true;
		return;
	}
	if ((change->op == FILE_DELETE || habit->named >= git.control) &&
	    widen(review, habit->named))
		return;
	/* A folder that is deleted takes its repository along, which is asked for apart. */
	if (change->op == FILE_DELETE && habit->named && habit->named < git.root &&
	    widen(review, git.root))
		return;
	if (change->whole)
		widen(review, strlen(path));
}

/* A move to a new name is one record, unless an end of it belongs to something larger. */
static void join_rename(struct file_review *review)
{
	const struct crossing *crossing = review->crossing;

	if (review->op != FILE_DELETE || !text_is(review->path, crossing->paths[0].path) ||
	    review->subtree != review->change->whole || crossing->change_count != 2 ||
	    grant_match_covers(review->match, &crossing->changes[1]))
		return;
	review->move = grant_match_name_move(review->match, crossing);
	if (review->move)
		review->op = FILE_RENAME;
}

/* To overwrite a file, and to remove it and make it anew, are two ways to the same end. */
static enum file_op find_next_op(const struct file_review *review)
{
	if (review->control || !review->habit.goes_on)
		return review->op;
	if (review->op == FILE_DELETE)
		return review->subtree ? FILE_WRITE : FILE_CREATE;
	if (review->subtree && (review->op == FILE_WRITE || review->op == FILE_METADATA))
		return review->op == FILE_WRITE ? FILE_DELETE : FILE_CREATE;
	return review->op;
}

/*
 * A grant to create covers no file that exists, so the first to be overwritten or deleted comes
 * here. git's own data changes with every command, and naming it would only void the cache.
 */
static bool replaces_file(const struct file_review *review)
{
	const struct file_change *change = review->change;

	return !review->git_data && (change->op == FILE_WRITE || change->op == FILE_DELETE) &&
	       !text_is(change->pinned->path, review->path);
}

static json_t *make_evidence(const struct file_review *review)
{
	const struct crossing *crossing = review->crossing;
	const struct trapped_call *call = crossing->call;
	json_t *evidence = json_object();

	if (!review->subtree)
		jsonx_set_text(evidence, "draft", review->draft);
	if (review->subtree && replaces_file(review))
		jsonx_set_text(evidence,
			       review->change->op == FILE_DELETE ? "first_delete"
								 : "first_overwrite",
			       review->change->pinned->path);
	if (call->kind == CALL_SYMLINK)
		jsonx_set_text(evidence, "link_target", call->text);
	if (call->kind == CALL_LINK)
		jsonx_set_text(evidence, "hard_link", crossing->paths[1].path);
	if (call->kind == CALL_RENAME && review->op == FILE_DELETE)
		jsonx_set_text(evidence, "moved_to", crossing->paths[1].path);
	return evidence;
}

static json_t *make_action(const struct file_review *review, enum file_op op)
{
	return json_pack("{s:s, s:s, s:o, s:s}", "kind", "file", "op", action_op_names[op], "path",
			 jsonx_text(review->path), "scope", review->subtree ? "subtree" : "exact");
}

static bool send_record(void *arg)
{
	const struct file_review *review = arg;
	const struct command *command = review->match->command;
	json_t *action = make_action(review, review->op);
	json_t *also = json_pack("[o]", make_action(review, review->also));
	struct ask_request question = { .action = action,
					.command = command,
					.grants = also,
					.evidence = make_evidence(review),
					.is_control_file = review->control,
					.is_git_data = review->git_data };
	struct verdict verdict = { 0 };

	if (review->habit.failure.text[0])
		question.failure = &review->habit.failure;
	if (review->installs && (review->op == FILE_WRITE || review->also == FILE_WRITE))
		json_object_set_new(json_array_get(also, 0), "replaces", json_true());
	if (review->move)
		jsonx_set_text(action, "to", review->crossing->paths[1].path);
	command_describe(command, action);
	ask_review(review->match->ask, &question, &verdict);
	json_decref(action);
	json_decref(also);
	json_decref(question.evidence);
	return verdict_allows(&verdict);
}

/* All files are one topic, since an allow for one may cover any other. No host has this name. */
#define FILES_TOPIC "/"

/* An install's allows are kept among the command's own as exact, which no other lookup asks for. */
static bool install_may(const struct file_review *review, enum file_op op)
{
	return review->installs && review->op != FILE_DELETE &&
	       grants_find_file(grants_common(review->match->command->grants), op, review->path,
				false) == DECISION_ALLOW;
}

static void grant(const struct file_review *review, const char *key, enum file_op op)
{
	struct grants *grants = review->match->command->grants;
	const char *path = review->change->pinned->path;

	grants_add_file(grants, op, key, review->subtree, true);
	if (review->installs && review->change->op == FILE_DELETE)
		grants_add_file(grants, FILE_DELETE, path, false, true);
	/* All programs may fill a new folder. */
	if (review->installs ||
	    (review->op == FILE_CREATE && review->subtree && text_is(key, path)))
		grants_add_file(grants_common(grants), op, key, !review->installs, true);
}

static enum decision ask_for(struct file_review review)
{
	struct grants *grants = review.match->command->grants;
	struct grant_review once = { FILES_TOPIC, send_record, .arg = &review };
	enum decision decision = DECISION_DENY;

	group(&review);
	join_rename(&review);
	review.also = find_next_op(&review);
	const char *key = review.move ? review.move : review.path;
	if (install_may(&review, review.op) || install_may(&review, FILE_WRITE))
		decision = DECISION_ALLOW;
	/* An allow that stands here has not covered the change, and a second would not. */
	else if (grants_find_file(grants, review.op, key, review.subtree) == DECISION_REVIEW &&
		 call_is_waiting(review.crossing->call))
		decision = grants_review_file(grants, review.op, key, review.subtree, &once);
	if (decision == DECISION_ALLOW && once.asked)
		grant(&review, key, review.also);
	if (decision == DECISION_ALLOW)
		grant(&review, key, review.op);
	free(review.move);
	free(review.path);
	return decision;
}

/* A draft says nothing to a reviewer, so the record names the file that it is to replace. */
static enum decision ask_for_draft(struct file_review review)
{
	const struct grant_match *match = review.match;
	const char *draft = review.change->pinned->path, *path = review.habit.saved;
	struct pinned_path pinned;
	struct file_change saved = { .pinned = &pinned };
	bool allowed, fits;

	pinned_path_init(&pinned, path, match->root, match->plan);
	saved.op = pinned_path_exists(&pinned) ? FILE_WRITE : FILE_CREATE;
	fits = pinned.side == PINNED_OUTSIDE && !pinned_path_is(&pinned, S_IFDIR) &&
	       plan_access(match->plan, path) == plan_access(match->plan, draft);
	allowed = fits && grant_match_covers(match, &saved);
	fits &= allowed || review.habit.certain || pinned_path_exists(&pinned);
	if (fits) {
		review.change = &saved;
		review.draft = draft;
		review.habit = habit_find(match, review.crossing->call, &saved);
		free(review.habit.saved);
		review.habit.saved = NULL;
	}
	enum decision decision = allowed ? DECISION_ALLOW : ask_for(review);
	if (decision == DECISION_ALLOW && fits)
		grants_add_file(match->command->grants, FILE_CREATE, draft, false, true);
	pinned_path_release(&pinned);
	return decision;
}

enum decision file_review_ask(const struct grant_match *match, const struct crossing *crossing,
			      const struct file_change *change)
{
	const struct habit habit = habit_find(match, crossing->call, change);
	const struct file_review review = { match, crossing, change, .habit = habit };
	const bool is_draft = habit.saved && change->op == FILE_CREATE && !change->whole &&
			      crossing->call->path_count == 1 &&
			      !grant_match_find_gitdir(match, change).control;
	enum decision decision = DECISION_DENY;

	if (!habit.only_tries)
		decision = is_draft ? ask_for_draft(review) : ask_for(review);
	free(habit.saved);
	return decision;
}
