/* Whether the sandbox can choose the code that a repository has git run. */
#include "sandbox/inspector/evidence/git_programs.h"

#include "policy/base/program.h"
#include "policy/base/real_path.h"
#include "policy/known/git.h"

bool git_programs_is_writable(const struct evidence_view *view, const char *path)
{
	struct real_path real;

	real_path_init(&real, NULL, path);
	bool writable = disk_access(view, real.path) == PLAN_WRITE;
	for (size_t i = 0; i < real.links.count; i++)
		writable |= disk_access(view, real.links.items[i]) == PLAN_WRITE;
	real_path_release(&real);
	return writable;
}

const char *git_programs_folder(const struct repository *repository)
{
	return repository->top ? repository->top : repository->folder;
}

/* The path that a text names, for the caller to free, if the sandbox can write it; or NULL. */
static char *writable_path(const struct evidence_view *view, const char *folder, const char *name,
			   bool if_there)
{
	char *named = disk_path(folder, &(struct word){ name, *name == '~' ? WORD_HOME : 0 });
	char *path = NULL;

	if (named && *name && !text_is(name, "/dev/null") && (!if_there || disk_has(view, named)) &&
	    git_programs_is_writable(view, named))
		path = path_resolve(NULL, named);
	free(named);
	return path;
}

/* An argument counts if it names what is there, or looks like a script that is not there yet. */
static char *chosen_by_argument(const struct evidence_view *view, const char *cwd,
				const struct word *word, bool is_script)
{
	char *found = NULL, *copy = mem_strdup(word->text), *rest = copy;

	if (word->flags & (WORD_UNKNOWN | WORD_GLOB) && strchr(word->text, '/'))
		found = mem_strdup(word->text);
	for (const char *name; !found && (name = strsep(&rest, "= "));)
		found = writable_path(view, cwd, name,
				      !is_script && !text_list_matches("./* ../*", name));
	free(copy);
	return found;
}

static char *chosen_by_part(const struct evidence_view *view, const struct part *part)
{
	const struct word *program = part->words.items;
	char *found = NULL;

	if (program->flags & ~(unsigned)WORD_HOME || programs_load_project(part_program(part)) ||
	    (text_starts(part_program(part), "python") && part_has_argument(part, "-m -c")) ||
	    (part->file && part->file->flags & WORD_UNKNOWN) || !part->cwd)
		return mem_strdup(program->text);
	char *path = strchr(program->text, '/')
			     ? disk_path(part->cwd, program)
			     : program_find(program->text, view->search_path, part->cwd);
	char *real = path ? real_path_of(NULL, path) : NULL;
	/* Such as a pager in ~/.cargo/bin: what the sandbox writes to a cache, only it can run. */
	if (real &&
	    (plan_entry_for(view->plan, path)->origin != ORIGIN_CACHE ||
	     plan_entry_for(view->plan, real)->origin != ORIGIN_CACHE || strstr(path, "/../")))
		found = writable_path(view, NULL, path, false);
	free(real);
	free(path);
	if (!found && part->file)
		found = writable_path(view, part->cwd, part->file->text, false);
	if (text_list_has("echo printf test [ cat", program->text))
		return found;
	bool awaits_script =
		text_list_matches("python* pypy* ruby perl php lua Rscript", part_program(part)) &&
		!part_has_argument(part, "-*e -E -r");
	for (size_t i = 1; i < part->words.count && !found; i++) {
		bool is_operand = *part_word(part, i) != '-';

		found = chosen_by_argument(view, part->cwd, &part->words.items[i],
					   awaits_script && is_operand);
		awaits_script &= !is_operand;
	}
	for (const struct redirect *each = part->redirects; each && !found; each = each->next)
		if (!each->writes)
			found = chosen_by_argument(view, part->cwd, &each->path, false);
	return found;
}

void git_programs_add_chosen(const struct repository *repository, const char *command,
			     struct strlist *chosen)
{
	struct script script;

	script_init(&script, command, git_programs_folder(repository), repository->view->wrappers);
	for (const struct part *each = script.parts; each; each = each->next) {
		char *found = each->words.count ? chosen_by_part(repository->view, each) : NULL;

		if (found)
			strlist_take(chosen, found);
		/* Such as the script that node is given, where node itself is the first reason. */
		for (size_t i = 0; found && each->cwd && i < each->words.count; i++) {
			char *path = writable_path(repository->view, each->cwd, part_word(each, i),
						   i > 0 || !strchr(part_word(each, i), '/'));

			if (path)
				strlist_take(chosen, path);
		}
	}
	script_release(&script);
}

char *git_programs_command(const struct repository *repository, const struct git_setting *setting,
			   const struct part *part, char **chosen)
{
	const char *subcommand = text_is(part_program(part), "git") ? part_word(part, 1) : NULL;
	char *command = git_setting_command(setting->name, setting->value, subcommand);
	struct script script;

	*chosen = NULL;
	if (!command)
		return NULL;
	script_init(&script, command, git_programs_folder(repository), repository->view->wrappers);
	for (const struct part *each = script.parts; each && !*chosen; each = each->next)
		if (each->words.count)
			*chosen = chosen_by_part(repository->view, each);
	if (!*chosen && script.error)
		*chosen = mem_strdup("a command that cannot be read");
	script_release(&script);
	if (*chosen)
		return command;
	free(command);
	return NULL;
}

/* A file that git reads its configuration from, or would if it were there; or a folder of code. */
static char *chosen_file(const struct repository *repository, const struct git_setting *setting)
{
	bool is_folder = text_is(setting->name, "GIT_EXEC_PATH") ||
			 (setting->unmet && text_is(setting->name, "core.hookspath"));
	char *file = is_folder ? mem_strdup(setting->value) : git_setting_file(repository, setting);
	char *found =
		file ? writable_path(repository->view, git_programs_folder(repository), file, false)
		     : NULL;

	free(file);
	return found;
}

static char *chosen_by_settings(struct repository *repository, const struct part *part)
{
	const char *last = NULL;
	char *found = NULL;

	repository_read_unmet(repository);
	for (size_t i = 0; i < repository->setting_count && !found && !repository->unknown; i++) {
		const struct git_setting *setting = &repository->settings[i];

		free(git_programs_command(repository, setting, part, &found));
		if (!found)
			found = chosen_file(repository, setting);
		if (!found && setting->file && !text_is(setting->file, last))
			found = writable_path(repository->view, NULL, setting->file, false);
		last = setting->file;
	}
	return found;
}

static char *chosen_by_place(const struct repository *repository)
{
	const struct evidence_view *view = repository->view;
	char *found = writable_path(view, repository->git_dir, "HEAD", false);

	if (!found)
		found = writable_path(view, repository->common_dir, "config", false);
	/* A pointer that leads to an unprotected repository may have been planted. */
	if (!found && repository->top &&
	    disk_access(view, repository->common_dir) != PLAN_PROTECTED)
		found = writable_path(view, repository->top, ".git", true);
	return found ? found : writable_path(view, repository->hooks, "post-index-change", true);
}

/* git asks each submodule that is in the index for its status, under its own configuration. */
static char *check(struct repository *repository, const struct part *part, int depth)
{
	char *why = NULL, *found = NULL;

	if (repository->git_dir && !repository->unknown)
		found = chosen_by_place(repository);
	if (!found)
		found = chosen_by_settings(repository, part);
	if (found)
		why = mem_printf("%.300s may let the sandbox choose a program for git to run",
				 found);
	free(found);
	if (depth > REPOSITORY_MAX_DEPTH)
		repository_fail(repository, "its submodules nest too deeply");
	for (size_t i = 0;
	     !why && !repository->unknown && i < repository_submodules(repository)->count; i++) {
		struct repository *inner =
			repository_find(repository->view, repository->submodules.items[i], NULL,
					NULL, REPOSITORY_SETTINGS);

		/* git goes on to the repository above a .git that is none. */
		if (!text_is(inner->git_dir, repository->git_dir))
			why = check(inner, part, depth + 1);
	}
	if (!why && repository->unknown)
		why = mem_printf("what git would run is unknown: %s", repository->unknown);
	return why;
}

char *git_programs_check(const struct evidence_view *view, const struct script *script,
			 const struct part *part, const char *folder)
{
	return check(git_command_repository(view, script, part, folder, REPOSITORY_SETTINGS), part,
		     0);
}
