/* Lists the hooks, settings and aliases that one git command can run. */
#include "policy/base/program.h"
#include "policy/known/git.h"
#include "policy/shell/flags.h"
#include "sandbox/inspector/evidence/git_programs.h"

struct program_search {
	const struct part *part;
	const char *subcommand; /* or NULL */
	void (*visit)(const struct git_program *program, void *arg);
	void *arg;
};

/* gh pushes a branch, or pulls one, by running git. */
static const char *subcommand_of(const struct part *part)
{
	const char *verb = part_word(part, 2);

	if (text_is(part_program(part), "git"))
		return part_word(part, 1);
	if (verb && text_list_has("checkout merge sync", verb))
		return "pull";
	return text_is(verb, "create") && !text_is(part_word(part, 1), "issue") ? "push" : NULL;
}

static void visit_unknown(const struct program_search *search, const char *path, const char *why)
{
	search->visit(&(struct git_program){ "git hook", path, .unknown = why }, search->arg);
}

static void visit_hook(const struct program_search *search, const struct repository *repository,
		       const char *name)
{
	char *path = path_resolve(repository->hooks, name);
	char *above = mem_printf("%s/../%s", repository->hooks, name);
	struct git_program hook = { "git hook", path, .cwd = git_programs_folder(repository) };

	if (access(path, X_OK) == 0) {
		search->visit(&hook, search->arg);
		/* husky's hooks are stubs that run their namesakes one folder up. */
		hook.path = above;
		if (text_ends(repository->hooks, "/.husky/_"))
			search->visit(&hook, search->arg);
	}
	free(above);
	free(path);
}

static void find_hooks(const struct program_search *search, struct repository *repository)
{
	const char *setting = repository_get(repository, "core.hookspath");
	struct strlist names = STRLIST_INIT;

	if (!repository->hooks || repository->unknown || !search->subcommand)
		return;
	git_add_hook_names(&names, search->subcommand);
	for (size_t i = 0; i < names.count; i++)
		visit_hook(search, repository, names.items[i]);
	/* git's answer has the links resolved, and the sandbox may own one of them. */
	char *named = setting ? path_expand(git_programs_folder(repository), setting)
			      : path_resolve(repository->common_dir, "hooks");
	if (names.count && !text_is(setting, "/dev/null") &&
	    git_programs_is_writable(repository->view, named) &&
	    (setting || !path_within(repository->hooks, repository->common_dir)))
		visit_unknown(search, named, "the sandbox can put a hook there after this look");
	free(named);
	strlist_release(&names);
}

static bool is_folder_url(const char *url)
{
	return url[strcspn(url, ":/")] != ':' || text_starts(url, "file://");
}

static void try_remotes(const struct program_search *search, struct repository *repository,
			const char *name)
{
	const char *key;
	json_t *value;

	json_object_foreach (repository_remotes(repository), key, value) {
		const char *url = json_string_value(value);

		if ((name && !(text_starts(key, name) && strchr(" ", key[strlen(name)]))) ||
		    !is_folder_url(url))
			continue;
		char *path =
			path_expand(git_programs_folder(repository),
				    url + (text_starts(url, "file://") ? strlen("file://") : 0));
		if (git_programs_is_writable(repository->view, path))
			visit_unknown(search, path, "a push runs the hooks of that repository");
		free(path);
	}
}

/* A push to what is neither a remote nor a URL goes to a folder, and runs that one's hooks. */
static void find_receiving_hooks(const struct program_search *search, struct repository *repository)
{
	static const char *const options[OPT_KINDS] = {
		[OPT_VALUE] = "-o --push-option --recurse-submodules", [OPT_FOLDER] = "--repo"
	};
	struct flags flags = {
		.words = &search->part->words, .options = options, .at = 2, .abbreviates = true
	};
	const char *name = NULL;

	for (enum flag_found found = FLAG_OPTION;
	     found != FLAG_OPERAND && (found = flags_next(&flags)) != FLAG_END;)
		if (found == FLAG_OPERAND || flags.kind == OPT_FOLDER)
			name = flags.value.text;
	if (name && !json_object_get(repository_remotes(repository), name) && is_folder_url(name))
		visit_unknown(search, name, "a push runs the hooks of that repository");
	else
		try_remotes(search, repository, name);
}

static void find_settings(const struct program_search *search, struct repository *repository)
{
	repository_read_unmet(repository);
	for (size_t i = 0; i < repository->setting_count && !repository->unknown; i++) {
		const struct git_setting *setting = &repository->settings[i];
		char *chosen,
			*text = git_programs_command(repository, setting, search->part, &chosen);

		if (!text)
			continue;
		char *path = mem_printf("%s#%s", setting->file ? setting->file : "", setting->name);
		search->visit(&(struct git_program){ "git setting", path, text,
						     .cwd = git_programs_folder(repository) },
			      search->arg);
		free(path);
		free(text);
		free(chosen);
	}
}

/* A subcommand that is not git's own is a program git-NAME, or else an alias. */
static void find_subcommand(const struct program_search *search, struct repository *repository)
{
	const char *name = part_word(search->part, 1);
	const char *alias = git_command_alias(search->part, repository);

	if (!text_is(part_program(search->part), "git") || git_is_everyday_command(name))
		return;
	char *file = mem_printf("git-%s", name);
	char *program = program_find(file, repository->view->search_path, repository->folder);
	if (program && git_programs_is_writable(repository->view, program))
		search->visit(
			&(struct git_program){ "git hook", program, .cwd = repository->folder },
			search->arg);
	if (alias) {
		char *path = mem_printf("%s#alias.%s", git_programs_folder(repository), name);
		char *text = *alias == '!' ? mem_strdup(alias + 1) : mem_printf("git %s", alias);

		search->visit(&(struct git_program){ "git alias", path, text,
						     .cwd = git_programs_folder(repository) },
			      search->arg);
		free(text);
		free(path);
	}
	free(program);
	free(file);
}

static void find_in(const struct program_search *search, struct repository *repository, int depth)
{
	find_hooks(search, repository);
	find_settings(search, repository);
	if (depth > REPOSITORY_MAX_DEPTH)
		repository_fail(repository, "its submodules nest too deeply");
	for (size_t i = 0; !repository->unknown && git_command_recurses(search->part, repository) &&
			   i < repository_submodules(repository)->count;
	     i++)
		find_in(search,
			repository_find(repository->view, repository->submodules.items[i], NULL,
					NULL, REPOSITORY_SETTINGS),
			depth + 1);
	if (repository->unknown)
		visit_unknown(search, repository->folder ? repository->folder : "(a repository)",
			      repository->unknown);
}

void git_programs_each(const struct evidence_view *view, const struct script *script,
		       const struct part *part, const char *folder,
		       void (*visit)(const struct git_program *program, void *arg), void *arg)
{
	const struct program_search search = { part, subcommand_of(part), visit, arg };
	struct repository *repository =
		git_command_repository(view, script, part, folder, REPOSITORY_SETTINGS);

	if (!repository->unknown && part_is_among(part, "git", "push", NULL))
		find_receiving_hooks(&search, repository);
	if (!repository->unknown)
		find_subcommand(&search, repository);
	find_in(&search, repository, 0);
}
