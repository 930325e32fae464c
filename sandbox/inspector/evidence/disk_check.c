#include "policy/known/secret_files.h"
#include "policy/rules/workspace.h"
#include "sandbox/inspector/evidence/git_programs.h"

struct disk_check {
	const struct evidence_view *view;
	const struct script *script;
	struct workspace workspace; /* as the record names it */
	struct workspace real;      /* the same with its links resolved */
	struct strlist folders;     /* where the script has been so far */
	const char *searched;       /* where the walk at hand started */
	size_t budget;
	char *found;
};

static void report(struct disk_check *check, const char *path, const char *what)
{
	if (!check->found)
		check->found = mem_printf("%.300s %s", path, what);
}

static bool is_ordinary(const struct disk_check *check, const char *real, enum use use)
{
	const char *relative = workspace_relative(&check->real, real);
	enum plan_access access = disk_access(check->view, real);

	if (!relative || access == PLAN_CLOSED)
		return false;
	if (use == USE_WRITE)
		return access != PLAN_PROTECTED && !strstr(relative, "/.");
	return use == USE_NAME || !secret_files_match_path(relative);
}

static bool visit_searched(const char *path, const struct stat *status, void *arg)
{
	struct disk_check *check = arg;
	char *real = status && S_ISLNK(status->st_mode) ? disk_real_path(check->view, path)
							: mem_strdup(path);

	if (!is_ordinary(check, real, USE_FILE))
		report(check, path, "would be searched, and is not an ordinary workspace file");
	free(real);
	return !check->found;
}

static bool visit_link(const char *path, const struct stat *status, void *arg)
{
	if (status && S_ISLNK(status->st_mode))
		return visit_searched(path, status, arg);
	return !text_is(path_name(path), ".git");
}

/* rg leaves out hidden names, and nearly every project has it ignore these folders. */
static bool visit_unhidden(const char *path, const struct stat *status, void *arg)
{
	if (status &&
	    (S_ISLNK(status->st_mode) ||
	     (*path_name(path) == '.' && !text_is(path, ((struct disk_check *)arg)->searched)) ||
	     text_list_has("node_modules target __pycache__", path_name(path))))
		return false;
	return (status && S_ISDIR(status->st_mode)) || visit_searched(path, status, arg);
}

/* Looks below a path as far as the part's program does. Returns false if that is too much. */
static bool look_below(struct disk_check *check, const struct part *part, const char *real,
		       enum use use)
{
	disk_visitor *visit = NULL;

	if (use == USE_SEARCH)
		visit = visit_searched;
	else if (use == USE_READ && text_ends(part_program(part), "grep") &&
		 part_has_option(part, 'R', NULL))
		visit = visit_link;
	else if (use == USE_READ && text_is(part_program(part), "rg") &&
		 *workspace_relative(&check->real, real) && !part_has_option(part, 'g', "glob") &&
		 !part_has_option(part, 't', "type"))
		visit = visit_unhidden;
	check->searched = real;
	return !visit || disk_walk(check->view, real, &check->budget, visit, check);
}

static void inspect_path(struct disk_check *check, const struct part *part, const char *path,
			 enum use use)
{
	char *real = disk_real_path(check->view, path);
	struct stat status;

	if (!is_ordinary(check, real, use))
		report(check, path, "leads to something other than an ordinary workspace file");
	else if (lstat(real, &status) == 0 && S_ISLNK(status.st_mode))
		report(check, path, "is a link that leads nowhere yet");
	else if (!look_below(check, part, real, use))
		report(check, path, "holds too many files to look through");
	free(real);
}

/* Whether the name that stands for the start of a pattern begins with a dash. */
static bool is_option_like(const char *match, const struct word *pattern)
{
	const char *name = path_name(match);

	for (const char *slash = pattern->text; (slash = strchr(slash, '/')) && name > match + 1;
	     slash++)
		for (name--; name > match && name[-1] != '/';)
			name--;
	return *name == '-';
}

/* Where a cd may have failed, the word is tried in each folder that the shell could be in. */
static void inspect_word(const struct part *part, const struct word *word, enum use use, void *arg)
{
	struct disk_check *check = arg;
	struct strlist paths = STRLIST_INIT;
	bool whole = true;

	for (size_t i = 0; i < check->folders.count && !check->found; i++)
		if (part->cwd_unsure || text_is(check->folders.items[i], part->cwd))
			whole &= disk_expand(check->view, check->folders.items[i], word, &paths);
	if (!part->cwd)
		whole = disk_expand(check->view, NULL, word, &paths);
	if (!whole)
		report(check, word->text, "may match files that cannot be looked at");
	for (size_t i = 0; i < paths.count && !check->found; i++) {
		if (!check->budget)
			report(check, word->text, "names too many files to look through");
		check->budget -= check->budget > 0;
		if (word->flags & WORD_GLOB && strchr("*?[", *word->text) &&
		    is_option_like(paths.items[i], word))
			report(check, paths.items[i], "would be taken for an option");
		inspect_path(check, part, paths.items[i], use);
	}
	strlist_release(&paths);
}

static void inspect_repository(struct disk_check *check, const struct part *part,
			       const char *folder)
{
	if (!check->found)
		check->found = git_programs_check(check->view, check->script, part, folder);
}

static void inspect_part(struct disk_check *check, const struct part *part)
{
	char *before = check->found, *program = NULL;
	bool runs_git = git_command_is(part);
	bool routine = part->words.count && !routine_why_not(&check->workspace, part);

	/* A part that is not routine is reviewed anyway, so findings in its words are dropped. */
	if (!routine && check->found != before) {
		free(check->found);
		check->found = before;
	}
	if (routine || part->transparent)
		program = disk_find_program(check->view, part);
	if (program && disk_access(check->view, program) == PLAN_WRITE)
		report(check, program, "is a program that the sandbox can rewrite");
	free(program);
	for (size_t i = 0; runs_git && i < check->folders.count; i++)
		if (part->cwd_unsure || text_is(check->folders.items[i], part->cwd))
			inspect_repository(check, part, check->folders.items[i]);
	if (runs_git && !part->cwd)
		inspect_repository(check, part, NULL);
	for (const struct redirect *each = part->redirects; each; each = each->next)
		workspace_allows(&check->workspace, part, &each->path,
				 each->writes ? USE_WRITE : USE_FILE);
}

char *disk_check(const struct action *action, const struct script *script,
		 const struct evidence_view *view)
{
	enum { FOLDERS_MAX_COUNT = 32 };
	struct disk_check check = { .view = view, .script = script, .budget = DISK_MAX_ENTRIES };

	workspace_init(&check.workspace, view->workspace, action->cwd, NULL, NULL);
	check.workspace.notice = inspect_word;
	check.workspace.arg = &check;
	for (size_t i = 0; i < check.workspace.roots.count; i++)
		strlist_take(&check.real.roots,
			     disk_real_path(view, check.workspace.roots.items[i]));
	if (action->kind == ACTION_FILE && action->op == FILE_READ)
		workspace_allows(&check.workspace, &(struct part){ 0 },
				 &(struct word){ action->path, 0 }, USE_FILE);
	for (const struct part *part = script->parts; part && !check.found; part = part->next) {
		if (part->cwd && !strlist_has(&check.folders, part->cwd))
			strlist_add(&check.folders, part->cwd);
		if (check.folders.count > FOLDERS_MAX_COUNT)
			report(&check, "the command", "visits too many folders to look through");
		inspect_part(&check, part);
	}
	strlist_release(&check.folders);
	workspace_release(&check.real);
	workspace_release(&check.workspace);
	return check.found;
}
