#include "sandbox/inspector/evidence/uncommitted.h"

#include "policy/base/map.h"
#include "policy/base/path.h"
#include "policy/base/text.h"
#include "sandbox/inspector/evidence/disk.h"
#include "sandbox/inspector/evidence/git_index.h"

enum { TRACKED_MAX_COUNT = 20000, NAMES_SHOWN = 10 };

struct survey {
	const struct repository *repository;
	json_t *out;
	struct map tracked; /* absolute paths: a file -> out, and a folder that holds one -> the
			       survey */
};

static void note(json_t *out, const char *key, const char *name)
{
	json_t *group = json_object_get(out, key);

	if (!group) {
		group = json_pack("{s:i,s:[]}", "count", 0, "names");
		json_object_set_new(out, key, group);
	}
	if (doc_get_int(group, "count") < NAMES_SHOWN)
		json_array_append_new(json_object_get(group, "names"), doc_text(name));
	doc_set_int(group, "count", doc_get_int(group, "count") + 1);
}

static void compare(const struct index_entry *entry, void *arg)
{
	struct survey *survey = arg;
	char *path = path_resolve(survey->repository->top, entry->name);
	bool is_file = entry->on_disk && !entry->is_submodule &&
		       path_within(path, survey->repository->top) &&
		       disk_access(survey->repository->view, path) != EVIDENCE_CLOSED;
	struct stat status;

	if (is_file && lstat(path, &status) < 0)
		note(survey->out, "deleted", entry->name);
	else if (is_file && ((uint32_t)status.st_size != entry->size ||
			     (uint32_t)status.st_mtim.tv_sec != entry->seconds ||
			     (entry->nanoseconds && status.st_mtim.tv_nsec != entry->nanoseconds)))
		note(survey->out, "modified", entry->name);
	for (void *mark = survey->out; *path && !map_put(&survey->tracked, path, mark);
	     mark = survey)
		*strrchr(path, '/') = '\0';
	free(path);
}

static bool visit(const char *path, const struct stat *status, void *arg)
{
	struct survey *survey = arg;
	const char *top = survey->repository->top;
	const void *mark = text_is(path, top) ? survey : map_get(&survey->tracked, path);

	if (!mark && status && !text_is(path_name(path), ".git"))
		note(survey->out, "untracked_or_ignored", path + strlen(top) + 1);
	return mark == survey;
}

void uncommitted_describe(const struct repository *repository, json_t *out)
{
	struct survey survey = { .repository = repository, .out = out };
	size_t budget = 2 * (size_t)TRACKED_MAX_COUNT;
	int staged = index_each(repository, TRACKED_MAX_COUNT, compare, &survey);

	if (staged > 0)
		json_object_set_new(out, "staged", json_true());
	if (staged < 0 || !disk_walk(repository->view, repository->top, &budget, visit, &survey))
		json_object_set_new(out, "incomplete", json_true());
	map_release(&survey.tracked, NULL);
}
