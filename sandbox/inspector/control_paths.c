/* The files through which one repository has git run programs, as the real git describes it. */
#include "policy/base/real_path.h"
#include "policy/known/git.h"
#include "sandbox/inspector/evidence/git_programs.h"
#include "sandbox/inspector/inspector.h"

enum { HOOKS_MAX_COUNT = 1000 };

struct control_paths {
	const struct evidence_view *view;
	const char *top;
	bool disposable;
	char *note;
	struct strlist folders; /* git's own */
	struct strlist files;
	struct strlist sources; /* if none of these has changed, the answer still holds */
};

/* With the links on the way. A folder that holds the project would make all of it a control file.
 */
static void add_path(struct control_paths *paths, struct strlist *list, const char *base,
		     const char *name)
{
	struct real_path real;

	real_path_init(&real, base, name);
	for (size_t i = 0; i < real.links.count; i++)
		strlist_add_once(list, real.links.items[i]);
	if (!path_within(paths->top, real.path) ||
	    (list == &paths->folders && text_is(paths->top, real.path)))
		strlist_add_once(list, real.path);
	real_path_release(&real);
}

static void add_source(struct control_paths *paths, const char *base, const char *name)
{
	char *path = path_resolve(base, name);

	strlist_add_once(&paths->sources, path);
	free(path);
}

/* The hooks that are there, each by its name in the folder. */
static void list_hooks(const char *folder, struct strlist *names)
{
	DIR *listing = opendir(folder);
	const struct dirent *item;

	while (listing && names->count < HOOKS_MAX_COUNT && (item = readdir(listing)))
		if (item->d_name[0] != '.' && !text_ends(item->d_name, ".sample"))
			strlist_add(names, item->d_name);
	if (listing)
		closedir(listing);
}

static void add_hooks(struct control_paths *paths, const char *named)
{
	char *folder = real_path_of(NULL, named);
	struct strlist names = STRLIST_INIT;

	add_path(paths, &paths->files, NULL, named);
	/* husky's hooks are stubs that run their namesakes one folder up. */
	if (text_ends(named, "/.husky/_"))
		add_path(paths, &paths->files, named, "..");
	if (path_within(paths->top, folder)) {
		git_add_hook_names(&names, "any");
	} else {
		list_hooks(folder, &names);
		add_source(paths, NULL, folder);
	}
	for (size_t i = 0; i < names.count; i++)
		add_path(paths, &paths->files, folder, names.items[i]);
	strlist_release(&names);
	free(folder);
}

/* The shell command that a setting has any subcommand run, for the caller to free; or NULL. */
static char *command_of(const struct git_setting *setting)
{
	char *command = git_setting_command(setting->name, setting->value, "clone");

	if (text_starts(setting->name, "alias."))
		return *setting->value == '!' ? mem_strdup(setting->value + 1) : NULL;
	return command ? command : git_setting_command(setting->name, setting->value, "difftool");
}

static void add_scripts(struct control_paths *paths, const struct repository *repository,
			const struct git_setting *setting)
{
	struct strlist chosen = STRLIST_INIT;
	char *command = command_of(setting);
	struct stat status;

	if (command)
		git_programs_add_chosen(repository, command, &chosen);
	for (size_t i = 0; i < chosen.count; i++)
		if (*chosen.items[i] == '/' &&
		    (stat(chosen.items[i], &status) < 0 || !S_ISDIR(status.st_mode)))
			add_path(paths, &paths->files, NULL, chosen.items[i]);
	strlist_release(&chosen);
	free(command);
}

static void add_setting(struct control_paths *paths, const struct repository *repository,
			const struct git_setting *setting)
{
	char *files[] = { git_setting_file(repository, setting), setting->file };

	for (size_t i = 0; i < COUNT_OF(files); i++) {
		if (!files[i])
			continue;
		add_path(paths, &paths->files, git_programs_folder(repository), files[i]);
		add_source(paths, git_programs_folder(repository), files[i]);
	}
	free(files[0]);
	if (text_is(setting->name, "core.hookspath") && *setting->value) {
		char *named = path_expand(git_programs_folder(repository), setting->value);

		add_hooks(paths, named);
		free(named);
	}
	add_scripts(paths, repository, setting);
}

static void add_git_folder(struct control_paths *paths, const char *folder)
{
	static const char *const parts[] = { "config", "config.worktree", "commondir",
					     "hooks",  "modules",         "worktrees" };

	if (!paths->disposable)
		add_path(paths, &paths->folders, NULL, folder);
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		add_path(paths, &paths->files, folder, parts[i]);
	add_source(paths, folder, "config");
	add_source(paths, folder, "config.worktree");
}

static struct repository *find_above(const struct control_paths *paths)
{
	char *above = mem_strdup(paths->top);

	while (path_go_up(above) && access(above, F_OK) < 0)
		;
	struct repository *repository =
		repository_find(paths->view, above, NULL, NULL, REPOSITORY_PLACE);
	free(above);
	return repository;
}

/* What a build or a test suite left behind: outside the workspace, or ignored by git. */
static bool is_disposable(const struct control_paths *paths)
{
	const struct strlist *workspace = &paths->view->plan->workspace;
	struct buf output = BUF_INIT;
	bool inside = false;

	for (size_t i = 0; i < workspace->count; i++) {
		if (path_within(workspace->items[i], paths->top))
			return false;
		inside |= path_within(paths->top, workspace->items[i]);
	}
	if (!inside || strstr(paths->top, "/node_modules/"))
		return true;
	struct repository *above = find_above(paths);
	const bool ignored =
		above->top &&
		repository_ask(above, (const char *[]){ "check-ignore", "--", paths->top, NULL },
			       &output, ERROR_IGNORED) == 0;
	buf_release(&output);
	return ignored;
}

/* git goes on to the repository above a .git that is none. */
static struct repository *find_own(const struct control_paths *paths)
{
	struct repository *repository =
		repository_find(paths->view, paths->top, NULL, NULL, REPOSITORY_SETTINGS);

	if (repository->git_dir && repository->top && !text_is(repository->top, paths->top) &&
	    path_within(paths->top, repository->top) &&
	    !path_within(repository->git_dir, paths->top))
		return NULL;
	return repository;
}

/* What lies in git's own folder is covered with it, or else the user has opened that by name. */
static void drop_covered(struct control_paths *paths)
{
	struct strlist kept = STRLIST_INIT;

	for (size_t i = 0; i < paths->files.count; i++) {
		bool covered = false;

		for (size_t j = 0; j < paths->folders.count; j++)
			covered |= path_within(paths->files.items[i], paths->folders.items[j]);
		if (!covered)
			strlist_add(&kept, paths->files.items[i]);
	}
	strlist_release(&paths->files);
	paths->files = kept;
}

static void describe_existing(struct control_paths *paths)
{
	char *marker = path_resolve(paths->top, ".git");
	struct repository *repository = find_own(paths);
	struct stat status;

	paths->disposable = !repository || (!repository->git_dir && !repository->unknown) ||
			    is_disposable(paths);
	add_source(paths, marker, "config");
	if (lstat(marker, &status) == 0 && S_ISDIR(status.st_mode))
		add_git_folder(paths, marker);
	else if (disk_has(paths->view, marker))
		add_path(paths, &paths->folders, NULL, marker);
	if (repository && repository->git_dir && repository->common_dir) {
		char *hooks = path_resolve(repository->common_dir, "hooks");

		add_git_folder(paths, repository->git_dir);
		add_git_folder(paths, repository->common_dir);
		add_hooks(paths, hooks);
		free(hooks);
		repository_read_unmet(repository);
		for (size_t i = 0; i < repository->setting_count; i++)
			add_setting(paths, repository, &repository->settings[i]);
	}
	if (repository && repository->unknown)
		paths->note =
			mem_printf("of the repository in %s only .git was protected, since what "
				   "else git runs there is unknown: %s",
				   paths->top, repository->unknown);
	drop_covered(paths);
	free(marker);
}

/* `git status` runs the programs of whatever repository lies where the index has a submodule. */
static void describe_new(struct control_paths *paths)
{
	struct repository *above = find_above(paths);
	char *pattern = mem_printf(":(literal)%s", paths->top);
	struct buf entries = BUF_INIT;

	if (above->top && path_within(paths->top, above->top) &&
	    repository_ask(above,
			   (const char *[]){ "ls-files", "-z", "--stage", "--full-name", "--",
					     pattern, NULL },
			   &entries, ERROR_IGNORED) == 0 &&
	    text_starts(buf_text(&entries), "160000 ") && strchr(entries.data, '\t')) {
		char *first = path_resolve(above->top, strchr(entries.data, '\t') + 1);

		if (text_is(first, paths->top))
			strlist_take(&paths->folders, path_resolve(paths->top, ".git"));
		free(first);
	}
	buf_release(&entries);
	free(pattern);
}

/* The first hook or setting that the sandbox could have written, for the caller to free; or NULL.
 */
static char *find_program(const struct control_paths *paths, struct repository *repository)
{
	struct strlist names = STRLIST_INIT;
	char *found = NULL;

	repository_read_settings(repository);
	for (size_t i = 0; i < repository->setting_count && !found; i++) {
		const struct git_setting *setting = &repository->settings[i];
		char *command = command_of(setting);

		if (setting->file && git_programs_is_writable(paths->view, setting->file) &&
		    ((command &&
		      !text_list_matches(
			      "git-remote-http* git-remote-ssh git-remote-git git-remote-file",
			      command)) ||
		     text_list_matches("core.hookspath includeif.*", setting->name)))
			found = mem_printf("%s in %s", setting->name, setting->file);
		free(command);
	}
	if (repository->hooks && git_programs_is_writable(paths->view, repository->hooks))
		list_hooks(repository->hooks, &names);
	if (!found && names.count)
		found = path_resolve(repository->hooks, names.items[0]);
	strlist_release(&names);
	return found;
}

static void describe_made(struct control_paths *paths)
{
	struct repository *repository = find_own(paths);
	char *found = repository && repository->git_dir ? find_program(paths, repository) : NULL;

	if (found)
		paths->note =
			mem_printf("the run made a repository in %s in which git runs a program: "
				   "%s. Read it before you run git there",
				   paths->top, found);
	else if (repository && repository->unknown)
		paths->note =
			mem_printf("the run made a repository in %s, and what git runs there is "
				   "unknown: %s",
				   paths->top, repository->unknown);
	free(found);
}

static void release(struct control_paths *paths)
{
	repositories_free(paths->view->repositories);
	strlist_release(&paths->folders);
	strlist_release(&paths->files);
	strlist_release(&paths->sources);
	free(paths->note);
}

bool control_paths_names_writable(const struct inspector *inspector, const char *top)
{
	const struct evidence_view view = inspector_view(inspector);
	struct control_paths paths = { &view, .top = top };

	describe_existing(&paths);
	bool found = paths.note || !find_own(&paths) || !find_own(&paths)->git_dir;
	for (size_t i = 0; i < paths.files.count; i++)
		found |= !strstr(paths.files.items[i], "/.git/") &&
			 git_programs_is_writable(&view, paths.files.items[i]);
	release(&paths);
	return found;
}

int control_paths_answer(const struct inspector *inspector, struct message *request, int supervisor,
			 struct error *err)
{
	struct evidence_view view = evidence_view_of(&inspector->plan, &inspector->config, NULL);
	struct control_paths paths = { &view, .top = message_take_text(request) };
	const int64_t question = message_take_int(request, 0, CONTROLS_OF_MADE);
	struct message answer = { .kind = INSPECT_CONTROLS };

	if (message_check(request, err) < 0)
		return -1;
	view.repositories = repositories_new(inspector->git, REPOSITORIES_TIMEOUT_MS);
	switch ((enum control_question)question) {
	case CONTROLS_OF_EXISTING:
		describe_existing(&paths);
		break;
	case CONTROLS_OF_NEW:
		describe_new(&paths);
		break;
	case CONTROLS_OF_MADE:
		describe_made(&paths);
		break;
	}
	message_add_int(&answer, paths.disposable);
	message_add_text(&answer, paths.note);
	message_add_texts(&answer, paths.folders.items);
	message_add_texts(&answer, paths.files.items);
	message_add_texts(&answer, paths.sources.items);
	const int rc = message_send(supervisor, &answer, err);
	message_release(&answer);
	release(&paths);
	return rc;
}
