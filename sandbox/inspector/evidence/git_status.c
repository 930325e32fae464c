/* The work that is not committed, from `git status`. */
#include "sandbox/inspector/evidence/git_evidence.h"

enum { NAMES_SHOWN = 10 };

static void note(json_t *out, const char *key, const char *name)
{
	json_t *group = json_object_get(out, key);

	if (!group) {
		group = json_pack("{s:i,s:[]}", "count", 0, "names");
		json_object_set_new(out, key, group);
	}
	if (jsonx_get_int(group, "count") < NAMES_SHOWN)
		json_array_append_new(json_object_get(group, "names"), jsonx_text(name));
	jsonx_set_int(group, "count", jsonx_get_int(group, "count") + 1);
}

/* git names a folder for all that is untracked or ignored in it, so path may be the larger. */
static bool is_removed(const struct git_stake *stake, const char *path)
{
	for (size_t i = 0; i < stake->removed.count; i++)
		if (path_within(path, stake->removed.items[i]) ||
		    path_within(stake->removed.items[i], path))
			return true;
	return false;
}

/* An entry is the state in the index, the state in the tree, a space and the name. */
static void read_entry(const struct git_stake *stake, const char *entry, json_t *out)
{
	const char *name = entry + 3;
	char *path = path_resolve(stake->repository->top, name);
	bool counts = (stake->whole && *entry != '!') || is_removed(stake, path);
	bool closed = counts && disk_access(stake->repository->view, path) == PLAN_CLOSED;

	if (closed) {
		json_object_set_new(out, "incomplete", json_true());
	} else if (counts && strchr("?!", *entry)) {
		note(out, "untracked_or_ignored", name);
		if (*entry == '!')
			note(out, "ignored", name);
	} else if (counts) {
		note(out, entry[1] == 'D' || text_starts(entry, "D ") ? "deleted" : "modified",
		     name);
		if (*entry != ' ')
			json_object_set_new(out, "staged", json_true());
	}
	free(path);
}

/* Paths only spare git some work: read_entry() chooses. A submodule is asked for itself. */
static int add_status(const struct git_stake *stake, json_t *out, struct error *err)
{
	struct strlist arguments = STRLIST_INIT, paths = STRLIST_INIT;
	const char *top = stake->repository->top;
	struct buf entries = BUF_INIT;
	bool whole = stake->whole;

	strlist_add_all(&arguments,
			(char *[]){ "status", "--porcelain", "-z", "--no-renames",
				    "--untracked-files=normal", "--ignore-submodules=dirty",
				    stake->removed.count ? "--ignored=matching" : "--ignored=no",
				    NULL });
	for (size_t i = 0; i < stake->removed.count; i++) {
		const char *path = stake->removed.items[i];

		whole |= !path_within(path, top) || text_is(path, top) || !top[1];
		if (!whole)
			strlist_take(&paths,
				     mem_printf(":(top,literal)%s", path + strlen(top) + 1));
	}
	strlist_add_all(&arguments, whole ? NULL : paths.items);
	int rc = repository_ask(stake->repository, (const char *const *)arguments.items, &entries,
				err);
	for (size_t at = 0, len; at < entries.len; at += len + 1)
		if ((len = strlen(entries.data + at)) > 3)
			read_entry(stake, entries.data + at, out);
	buf_release(&entries);
	strlist_release(&paths);
	strlist_release(&arguments);
	return rc;
}

/* `git status` passes over a file that is marked assume-unchanged or skip-worktree. */
static void add_unchecked(const struct git_stake *stake, json_t *out)
{
	const struct strlist *names = repository_unchecked(stake->repository);

	for (size_t i = 0; i < names->count; i++) {
		char *path = path_resolve(stake->repository->top, names->items[i]);

		if ((stake->whole || is_removed(stake, path)) &&
		    disk_has(stake->repository->view, path))
			note(out, "unchecked", names->items[i]);
		free(path);
	}
}

static int add_unpushed(struct repository *repository, json_t *out, struct error *err)
{
	static const char *const count[] = { "rev-list", "--count",   "--all",
					     "--not",    "--remotes", NULL };
	struct buf line = BUF_INIT;
	int64_t commits = 0;
	int rc = repository_ask(repository, count, &line, err);

	if (rc == 0) {
		buf_set_len(&line, strcspn(buf_text(&line), "\n"));
		rc = text_to_int(buf_text(&line), 0, INT64_MAX, &commits, err);
	}
	if (commits)
		jsonx_set_int(out, "unpushed_commits", commits);
	buf_release(&line);
	return rc;
}

json_t *git_status_describe(const struct git_stake *stake)
{
	struct repository *repository = stake->repository;
	json_t *out = json_object();
	struct error err;

	repository_read_settings(repository);
	if (repository->top && !repository->unknown)
		add_unchecked(stake, out);
	if (repository->unknown || (repository->top && add_status(stake, out, &err) < 0) ||
	    (stake->history && add_unpushed(repository, out, &err) < 0)) {
		json_object_set_new(out, "incomplete", json_true());
		jsonx_set_text(out, "unknown",
			       repository->unknown ? repository->unknown : err.text);
	}
	return out;
}
