#include "sandbox/inspector/evidence/push_evidence.h"

#include "policy/domain.h"
#include "sandbox/inspector/evidence/facts.h"

/* The one spelling of a remote's URL, as git would reach it, for the caller to free. */
static char *spell_url(const char *text)
{
	const char *scheme_end = strstr(text, "://"), *colon = strchr(text, ':');
	struct host_port site;
	struct url url;

	if (!scheme_end)
		return colon ? mem_printf("ssh %.*s 0 %s", (int)(colon - text), text, colon + 1)
			     : mem_strdup(text);
	if (url_parse(&url, text, strlen(text), ERROR_IGNORED) < 0 || !url.rest.text)
		return mem_strdup(text);
	const char *path = url.rest.text, *login = scheme_end + strlen("://");
	if (host_port_of_website(&site, text))
		return mem_printf("%.*s %s %d %.*s", (int)url.scheme.len, text, site.host,
				  site.port, (int)(url.rest.len - text_ends(path, "/")), path);
	return mem_printf("%.*s %.*s %d %s", (int)url.scheme.len, text,
			  (int)(url.host.text + url.host.len - login), login, url.port,
			  path + text_starts(path, "/~"));
}

/* The name of the remote that pushes to the URL, for the caller to free; or NULL. */
static char *find_remote(struct repository *repository, const char *url)
{
	char *wanted = spell_url(url), *name = NULL;
	struct buf lines = BUF_INIT;

	if (repository->git_dir)
		(void)!repository_ask(repository, (const char *[]){ "remote", "-v", NULL }, &lines,
				      ERROR_IGNORED);
	for (char *rest = lines.data, *line; !name && (line = strsep(&rest, "\n"));) {
		char *tab = strchr(line, '\t');

		if (!tab || !text_ends(tab, " (push)"))
			continue;
		*strrchr(tab, ' ') = '\0';
		char *spelt = spell_url(tab + 1);
		if (text_is(spelt, wanted))
			name = mem_strndup(line, (size_t)(tab - line));
		free(spelt);
	}
	buf_release(&lines);
	free(wanted);
	return name;
}

static bool is_writable(const struct evidence_view *view, const char *path)
{
	char *real = disk_real_path(view, path);
	const bool writable = disk_access(view, real) == PLAN_WRITE;

	free(real);
	return writable;
}

/* Whether no command inside can have chosen its remotes unreviewed. */
static bool has_protected_remotes(struct repository *repository)
{
	repository_read_settings(repository);
	for (size_t i = 0; i < repository->setting_count; i++) {
		const struct git_setting *setting = &repository->settings[i];

		if (setting->file && text_list_matches("remote.* url.* include*", setting->name) &&
		    is_writable(repository->view, setting->file))
			return false;
	}
	return !repository->unknown && !is_writable(repository->view, repository->common_dir);
}

/* Replace refs, grafts and the commit graph can each tell of another history than is sent. */
static struct repository *open_repository(const struct evidence_view *view, const char *folder,
					  const char *git_dir)
{
	static char *const options[] = { "--no-replace-objects",      "-c",
					 "core.commitGraph=false",    "-c",
					 "core.quotePath=false",      "-c",
					 "core.bigFileThreshold=4m",  "-c",
					 "core.useReplaceRefs=false", NULL };

	return repository_find(view, folder, options,
			       (char *[]){ "GIT_GRAFT_FILE=/dev/null/none", (char *)git_dir, NULL },
			       REPOSITORY_PLACE);
}

static bool is_nothing(const char *id)
{
	return !id || !id[strspn(id, "0")];
}

/* The number that `git rev-list --count` gives, or -1. */
static int64_t count(struct repository *repository, const char *words, char *const *range)
{
	struct buf output = BUF_INIT;
	int64_t number = -1;

	if (push_contents_ask(repository, words, range, &output, ERROR_IGNORED) == 0 &&
	    output.len) {
		buf_set_len(&output, output.len - 1);
		(void)!text_to_int(output.data, 0, INT64_MAX, &number, ERROR_IGNORED);
	}
	buf_release(&output);
	return number;
}

/* Whether each id is a commit there, or a tag of one. git would take another length for a name. */
static bool has_commits(struct repository *repository, const struct strlist *ids)
{
	struct strlist peeled = STRLIST_INIT;
	struct buf output = BUF_INIT;

	for (size_t i = 0; i < ids->count; i++)
		strlist_take(&peeled, mem_printf("%s^{commit}", ids->items[i]));
	const bool found = repository->git_dir &&
			   push_contents_ask(repository, "rev-parse", peeled.items, &output,
					     ERROR_IGNORED) == 0 &&
			   (!ids->count || strcspn(output.data, "\n") == strlen(ids->items[0]));
	strlist_release(&peeled);
	buf_release(&output);
	return found;
}

static json_t *describe_ref(struct repository *repository, const json_t *ref, size_t *budget)
{
	const char *old = jsonx_get_text(ref, "old"), *new = jsonx_get_text(ref, "new");
	const char *name = jsonx_get_text(ref, "ref");
	json_t *out = json_pack("{ss}", "ref", name);
	char *not_new = mem_printf("^%s", new);
	const char *change = "unknown: there are too many refs to compare";

	if (is_nothing(new) || is_nothing(old)) {
		change = is_nothing(new) ? "deleted" : "created";
	} else if (*budget) {
		const int64_t lost = count(repository, "rev-list --count",
					   (char *[]){ (char *)old, not_new, NULL });

		--*budget;
		change = lost < 0 ? "unknown: the repository lacks the old or the new commit, so "
				    "history may be lost"
			 : lost   ? "loses history"
			 : text_starts(name, "refs/tags/") ? "moves a tag"
							   : "fast-forward";
		if (lost > 0)
			jsonx_set_int(out, "lost_commits", lost);
	}
	jsonx_set_text(out, "change", change);
	free(not_new);
	return out;
}

/*
 * The remote-tracking branches are only a guess at what the destination has, which a second URL or
 * a command can make wrong. So they count only if the pack is no larger than what they leave.
 */
static void add_what_is_new(json_t *out, struct repository *repository, json_t *push,
			    struct strlist *range)
{
	const json_t *refs = json_object_get(push, "refs");
	const int64_t sent = jsonx_get_int(push, "objects");
	char *remote = find_remote(repository, jsonx_get_text(push, "url"));
	struct strlist narrow = STRLIST_INIT;

	strlist_add(range, "--ignore-missing");
	strlist_add(range, "--not");
	for (size_t i = 0; i < json_array_size(refs); i++)
		if (!is_nothing(jsonx_get_text(json_array_get(refs, i), "old")))
			strlist_add(range, jsonx_get_text(json_array_get(refs, i), "old"));
	strlist_add_all(&narrow, range->items);
	for (size_t i = 0; i < json_array_size(refs); i++) {
		const char *name = jsonx_get_text(json_array_get(refs, i), "ref");

		/* The push itself says where these are. */
		if (text_starts(name, "refs/heads/"))
			strlist_take(&narrow, mem_printf("--exclude=%s%s", remote ? remote : "*",
							 name + strlen("refs/heads")));
	}
	strlist_take(&narrow, mem_printf("--remotes=%s/*", remote ? remote : "*"));
	const int64_t described = count(repository, "rev-list --count --objects", narrow.items);
	const bool fits = described >= sent;
	if (!json_object_get(push, "objects"))
		jsonx_set_int(push, "objects", described);
	if (!fits && count(repository, "rev-list --count --objects", range->items) < sent)
		facts_add_unknown(out, "the rest of the pack",
				  "it may hold more objects than these commits need");
	push_contents_add(out, repository, fits ? &narrow : range);
	strlist_release(&narrow);
	free(remote);
}

/* An id names the same history everywhere, so a library's may be found in the workspace. */
static json_t *describe_refs(struct repository *repository, json_t *push)
{
	const struct evidence_view *view = repository->view;
	const json_t *refs = json_object_get(push, "refs");
	json_t *out = json_object();
	struct strlist ids = STRLIST_INIT;
	size_t budget = PUSH_MAX_COMPARED;

	for (size_t i = 0; i < json_array_size(refs); i++)
		if (!is_nothing(jsonx_get_text(json_array_get(refs, i), "new")))
			strlist_add(&ids, jsonx_get_text(json_array_get(refs, i), "new"));
	bool found = has_commits(repository, &ids);
	if (!found) {
		repository = open_repository(view, view->plan->cwd, NULL);
		found = has_commits(repository, &ids);
	}
	if (found)
		jsonx_set_text(out, "repository",
			       repository->top ? repository->top : repository->git_dir);
	for (size_t i = 0; i < json_array_size(refs); i++)
		facts_add_item(out, "refs",
			       describe_ref(repository, json_array_get(refs, i), &budget));
	if (ids.count && found) {
		push_contents_add_tags(out, repository, &ids);
		add_what_is_new(out, repository, push, &ids);
	} else if (ids.count) {
		facts_add_unknown(out, "commits, files and secrets",
				  repository->unknown ? repository->unknown
						      : "what is pushed is no commit of a "
							"repository that could be found");
	}
	strlist_release(&ids);
	return out;
}

static void add_tracking_grants(const struct repository *repository, json_t *grants)
{
	static const char *const folders[] = { "refs/remotes", "logs/refs/remotes" };

	if (!repository->common_dir ||
	    disk_access(repository->view, repository->common_dir) != PLAN_PROTECTED)
		return;
	for (size_t i = 0; i < COUNT_OF(folders); i++) {
		char *path = path_resolve(repository->common_dir, folders[i]);

		/* git writes a ref by renaming its lock. */
		for (int deletes = 0; deletes < 2; deletes++)
			json_array_append_new(grants,
					      json_pack("{sssssoss}", "kind", "file", "op",
							deletes ? "delete" : "write", "path",
							jsonx_text(path), "scope", "subtree"));
		free(path);
	}
}

/* As the proxy describes an object's upload: with no URL if it bears no credential. */
static void add_upload_grants(const json_t *push, json_t *grants)
{
	const json_t *objects = json_object_get(push, "lfs_objects");

	for (size_t i = 0; i < 2 * json_array_size(objects); i++)
		json_array_append_new(
			grants,
			json_pack("{s{ss*s[{ss?}]}}", "push", "url",
				  i % 2 ? jsonx_get_text(push, "url") : NULL, "lfs_objects", "oid",
				  jsonx_get_text(json_array_get(objects, i / 2), "oid")));
}

json_t *push_evidence_gather(json_t *push, struct push_origin origin,
			     const struct evidence_view *view, json_t *grants)
{
	struct repository *repository = open_repository(view, origin.folder, origin.git_dir);
	json_t *evidence = json_object();

	if (json_object_get(push, "lfs_objects")) {
		push_contents_add_lfs(jsonx_table(evidence, "push"), repository,
				      json_object_get(push, "lfs_objects"));
		add_upload_grants(push, grants);
	} else if (json_object_get(push, "refs")) {
		json_object_set_new(evidence, "push", describe_refs(repository, push));
		add_tracking_grants(repository, grants);
	} else {
		char *remote = find_remote(repository, jsonx_get_text(push, "url"));

		if (remote && has_protected_remotes(repository))
			jsonx_set_text(evidence, "before_push", remote);
		free(remote);
	}
	return evidence;
}
