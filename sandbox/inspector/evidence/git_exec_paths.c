#include "sandbox/inspector/evidence/repository.h"

enum { SUBMODULES_MAX_COUNT = 256 };

#define PROGRAM_SETTINGS                                                                           \
	"core.fsmonitor core.pager pager.* diff.external diff.*.command diff.*.textconv filter.* " \
	"gpg*.program core.sshcommand core.editor core.askpass credential*.helper merge.*.driver"

struct exec_search {
	const struct evidence_view *view;
	const struct repository *repository; /* the one at hand */
	size_t submodules;
	char *found;
};

static void inspect(struct exec_search *search, const char *folder);

/* Reports a path that the sandbox can write, under its name or behind its links. */
static void try_path(struct exec_search *search, const char *folder, const char *name,
		     bool if_there)
{
	char *named = disk_path(folder, &(struct word){ name, *name == '~' ? WORD_HOME : 0 });
	char *path = named ? path_resolve(NULL, named) : NULL,
	     *real = named ? disk_real_path(search->view, named) : NULL;

	if (path && !search->found && (!if_there || disk_has(search->view, path)) &&
	    (disk_access(search->view, path) == PLAN_WRITE ||
	     disk_access(search->view, real) == PLAN_WRITE))
		search->found = mem_strdup(path);
	free(real);
	free(path);
	free(named);
}

static void try_setting(struct exec_search *search, const char *name, const char *value)
{
	if (text_list_matches("include*.path", name) && *value)
		try_path(search, search->repository->common_dir, value, false);
	if (!text_list_matches(PROGRAM_SETTINGS, name))
		return;
	for (const char *at = value; *(at += strspn(at, " '\"")); at += strcspn(at, " '\"")) {
		char *word = mem_strndup(at, strcspn(at, " '\""));

		if (strpbrk(word, "/."))
			try_path(search, search->repository->top, word, !text_starts(word, "./"));
		free(word);
	}
}

/* git asks each submodule that is in the index for its status, under its own configuration. */
static void try_submodule(const struct index_entry *entry, void *arg)
{
	struct exec_search *search = arg;

	if (!entry->is_submodule || search->found)
		return;
	char *folder = path_resolve(search->repository->top, entry->name);
	char *marker = path_resolve(folder, ".git");
	if (disk_has(search->view, marker) && ++search->submodules > SUBMODULES_MAX_COUNT)
		search->found = mem_strdup(marker);
	else if (disk_has(search->view, marker))
		inspect(search, folder);
	free(marker);
	free(folder);
}

static void try_repository(struct exec_search *search, const struct repository *repository)
{
	char *hooks = repository_hooks(repository);
	char *index = path_resolve(repository->git_dir, "index");
	const char *name;
	json_t *value;
	size_t i;

	try_path(search, repository->git_dir, "HEAD", false);
	try_path(search, repository->common_dir, "config", false);
	/* A pointer that leads to an unprotected repository may have been planted. */
	if (disk_access(search->view, repository->common_dir) != PLAN_PROTECTED)
		try_path(search, repository->top, ".git", true);
	try_path(search, hooks, "post-index-change", true);
	json_object_foreach (repository->settings, name, value)
		try_setting(search, name, json_string_value(value));
	json_array_foreach (repository->conditional, i, value) {
		const char *text = json_string_value(json_array_get(value, 1));

		name = json_string_value(json_array_get(value, 0));
		try_setting(search, name, text);
		if (text_is(name, "core.hookspath"))
			try_path(search, repository->top, text, true);
	}
	if (!search->found && repository->includes > REPOSITORY_MAX_INCLUDES)
		search->found = path_resolve(repository->common_dir, "config");
	if (!search->found && disk_has(search->view, index) &&
	    index_each(repository, SIZE_MAX, try_submodule, search) < 0 && !search->found)
		search->found = mem_strdup(index);
	free(index);
	free(hooks);
}

static void inspect(struct exec_search *search, const char *folder)
{
	const struct repository *outer = search->repository;
	struct repository repository;

	repository_init(&repository, folder, search->view);
	search->repository = &repository;
	if (repository.top)
		try_repository(search, &repository);
	search->repository = outer;
	repository_release(&repository);
}

char *git_exec_paths_find(const char *folder, const struct evidence_view *view)
{
	struct exec_search search = { .view = view };

	inspect(&search, folder);
	return search.found;
}
