#include "policy/base/program.h"
#include "policy/known/git.h"
#include "policy/rules/assessment.h"
#include "policy/rules/file_use.h"
#include "policy/rules/remember.h"
#include "sandbox/inspector/evidence/facts.h"
#include "sandbox/inspector/evidence/git_evidence.h"
#include "sandbox/inspector/evidence/secret_sources.h"
#include "sandbox/plan/git_folder.h"

enum { UNKNOWN_MAX_LISTED = 8 };

void facts_add_item(json_t *details, const char *key, json_t *item)
{
	if (!json_object_get(details, key))
		json_object_set_new(details, key, json_array());
	json_array_append_new(json_object_get(details, key), item);
}

void facts_add_unknown(json_t *details, const char *what, const char *why)
{
	const json_t *list = json_object_get(details, "unknown");
	char *text = json_array_size(list) < UNKNOWN_MAX_LISTED
			     ? mem_printf("%s: %s", what, why)
			     : mem_strdup("more, which is not listed");

	if (!jsonx_has_text(list, text))
		facts_add_item(details, "unknown", jsonx_text(text));
	free(text);
}

/* What a part would discard is listed as it is now, and an earlier part may add to it. */
static const char *check_stakes(const struct git_evidence *git, struct changes *changes,
				const struct part *part)
{
	const char *why = NULL;
	struct file_use use;

	file_use_init(&use, part);
	for (size_t i = 0; i < git->count && use.reach <= REACH_WORKTREE && !why; i++) {
		const struct git_stake *stake = &git->stakes[i];

		if (stake->repository->top && (stake->whole || stake->removed.count))
			why = changes_check(changes, part, stake->repository->top, ASPECT_AT_MOST);
	}
	file_use_release(&use);
	return why;
}

/* Describes each repository that a part may find. Returns why that may not hold, or NULL. */
static const char *add_git_parts(struct git_evidence *git, struct changes *changes)
{
	const char *unknown = NULL;

	for (const struct part *part = changes->script->parts; part; part = part->next) {
		struct strlist folders = STRLIST_INIT;

		if (!git_command_is(part))
			continue;
		const char *why = changes_find_folders(changes, part, &folders);
		for (size_t i = 0; i < folders.count || !i; i++)
			git_evidence_add_part(git, changes->script, part,
					      folders.count ? folders.items[i] : NULL);
		why = why ? why : check_stakes(git, changes, part);
		unknown = unknown ? unknown : why;
		strlist_release(&folders);
	}
	return unknown;
}

/* A script's process is its interpreter, which its first line names directly or through env. */
static bool is_interpreter_of(const char *executable, const char *path,
			      const struct evidence_view *view)
{
	enum { SCRIPT_FILE_MAX_BYTES = 1 << 20 };
	struct buf text = BUF_INIT;
	struct script line = { 0 };
	bool found = false;

	if (disk_read(view, NULL, path, SCRIPT_FILE_MAX_BYTES, &text) == 0 &&
	    text_starts(buf_text(&text), "#!")) {
		buf_set_len(&text, strcspn(text.data, "\n"));
		script_init(&line, text.data + 2, "/", NULL);
	}
	for (const struct part *part = line.parts; part && !found; part = part->next) {
		char *real = disk_find_program(view, part);

		found = text_is(real, executable);
		free(real);
	}
	script_release(&line);
	buf_release(&text);
	return found;
}

static bool is_trusted(const char *executable, const struct script *script,
		       const struct evidence_view *view)
{
	bool found = false, rewritable = disk_access(view, executable) == PLAN_WRITE;

	for (const struct part *part = script->parts; part && !rewritable; part = part->next) {
		char *real = disk_find_program(view, part);

		rewritable = real && disk_access(view, real) == PLAN_WRITE;
		found = found || (real && (text_is(real, executable) ||
					   is_interpreter_of(executable, real, view)));
		free(real);
	}
	return found && !rewritable;
}

/* Most of .git is data that git writes as it works; only some of it names programs. */
static bool is_git_data(const char *path)
{
	const char *inner = strstr(path, "/.git/");
	struct stat status;

	if (!inner)
		return text_ends(path, "/.git") && lstat(path, &status) == 0 &&
		       S_ISDIR(status.st_mode);
	return !git_control_length(inner + strlen("/.git/"));
}

static bool is_protected(const char *path, const struct evidence_view *view)
{
	char *real = path ? disk_real_path(view, path) : NULL;
	enum plan_access access = real ? disk_access(view, real) : PLAN_READ;
	bool guarded = access == PLAN_CLOSED || (access == PLAN_PROTECTED && !is_git_data(real));

	free(real);
	return guarded;
}

static void note_workspace_code(struct inspection *inspection, const struct action *action,
				const struct script *script, const struct evidence_view *view)
{
	struct workspace workspace;

	workspace_init(&workspace, view->workspace, action->cwd, NULL, NULL);
	bool possible = script->error || script->doubt || inspection->irregularity ||
			json_object_get(inspection->details, "scripts");
	for (const struct part *part = script->parts; part && !possible; part = part->next)
		possible = workspace_code_in_part(&workspace, part);
	if (possible)
		jsonx_set_text(
			inspection->details, "workspace_code",
			"Any hook, script, test or build file that this starts runs outside the "
			"sandbox too, with the user's credentials. The agent can have edited it.");
	workspace_release(&workspace);
}

/* A cd leads only where the caller could have started. A filter is said to look at ".". */
static void note_first_file(const struct part *part, const struct word *word, enum use use,
			    void *file)
{
	bool harmless =
		text_is(part_program(part), "cd") || (use == USE_NAME && text_is(word->text, "."));

	if (!*(char **)file && !harmless)
		*(char **)file = mem_strdup(word->text);
}

/* With no rules, so that the answer holds under an endpoint's too. */
static void check_escalated_files(struct inspection *inspection, struct script *script,
				  const struct action *action, const json_t *roots)
{
	char *file = NULL;
	struct rules *none = rules_new();
	struct assessment assessment;
	struct workspace workspace;

	workspace_init(&workspace, roots, action->cwd, NULL, NULL);
	workspace.notice = note_first_file;
	workspace.arg = &file;
	assessment_make(
		&assessment, script,
		&(struct assessor){ .rules = none, .workspace = &workspace, .routine = true });
	inspection->only_reads = file && assessment.coverage == COVERAGE_ROUTINE;
	if (file && !inspection->only_reads)
		inspection->dependency =
			mem_printf("it uses %.300s, which the sandbox can replace by a link "
				   "while the command runs outside",
				   file);
	workspace_release(&workspace);
	rules_free(none);
	free(file);
}

static char *find_exposed_program(const struct script *script, const char *cwd,
				  const struct plan *plan)
{
	for (const struct part *part = script->parts; part; part = part->next) {
		const char *name = part_word(part, 0);
		char *program =
			name && !strchr(name, '/') ? program_find(name, getenv("PATH"), cwd) : NULL;
		char *folder =
			program ? mem_strndup(program, (size_t)(path_name(program) - program))
				: NULL;
		bool exposed = folder && search_path_is_exposed(plan, folder);

		free(folder);
		if (exposed)
			return program;
		free(program);
	}
	return NULL;
}

/*
 * What an escalated command takes from places that the sandbox can write. The sandbox goes on
 * running, so no look at the disk vouches for these, and no rule may. Sets independent, dependency,
 * needs_writable_path and only_reads.
 */
static void check_escalation(struct inspection *inspection, const struct action *action,
			     struct script *script, const struct evidence_view *view)
{
	char *program = find_exposed_program(script, action->cwd, view->plan);

	if (program)
		inspection->dependency =
			mem_printf("%.300s lies in a folder that the sandbox can write", program);
	else if (view->plan->confined)
		check_escalated_files(inspection, script, action, view->workspace);
	inspection->needs_writable_path = program;
	inspection->independent = !inspection->dependency;
	free(program);
}

static void note_secret_files(json_t *details, const struct action *action,
			      const struct script *script, const struct evidence_view *view)
{
	struct strlist paths = STRLIST_INIT;

	named_secrets_find(&paths, action, script, view);
	if (paths.count)
		json_object_set_new(details, "secret_files", jsonx_texts(paths.items));
	strlist_release(&paths);
}

void evidence_gather(struct inspection *inspection, const struct action *action,
		     const char *executable, enum inspection_place place,
		     const struct evidence_view *view)
{
	json_t *details = json_object();
	struct evidence_view own = *view;
	struct git_evidence git = { .view = &own };
	struct repositories *made =
		view->repositories ? NULL : repositories_new(NULL, REPOSITORIES_TIMEOUT_MS);
	struct changes changes;
	struct script script;

	own.repositories = made ? made : view->repositories;
	view = &own;
	*inspection = (struct inspection){ .details = details, .independent = true };
	script_init_action(&script, action, view->wrappers);
	changes_init(&changes, &script, view);
	if (script.error)
		facts_add_unknown(details, "the rest of the command", script.error);
	scripts_add(details, &changes);
	const char *git_doubt = add_git_parts(&git, &changes);
	deletes_add(details, action, &changes, &git);
	sends_add(details, action, &changes);
	note_secret_files(details, action, &script, view);
	signals_add(details, &script, place, view);
	git.unknown = git.unknown ? git.unknown : git_doubt;
	git_evidence_finish(&git, details);
	inspection->irregularity = disk_check(action, &script, view);
	if (action->kind == ACTION_COMMAND && place != PLACE_CONFINED)
		note_workspace_code(inspection, action, &script, view);
	if (view->private_path && *view->private_path && !inspection->irregularity)
		inspection->irregularity = mem_printf("%.300s is the sandbox's own copy, so what "
						      "the command finds there is unknown",
						      *view->private_path);
	inspection->regular = !inspection->irregularity;
	undo_evidence_add(inspection, action, &changes);
	/* A rule for `git push` on the same line does not speak for what a test pushes. */
	inspection->trusted_executable = executable && action->kind != ACTION_COMMAND &&
					 (!action->push || git_is_program(path_name(executable))) &&
					 is_trusted(executable, &script, view);
	inspection->unprotected =
		!is_protected(action->path, view) && !is_protected(action->to, view);
	if (place == PLACE_ESCALATED)
		check_escalation(inspection, action, &script, view);
	repositories_free(made);
	changes_release(&changes);
	script_release(&script);
}

struct evidence_view evidence_view_of(const struct plan *plan, const struct config *config,
				      const json_t *workspace)
{
	return (struct evidence_view){
		.plan = plan,
		.search_path = getenv("PATH"),
		.wrappers = &config->wrappers,
		.workspace = workspace,
	};
}

void evidence_inspect(struct inspection *inspection, const struct action *action,
		      const char *executable, enum inspection_place place,
		      struct evidence_view view)
{
	const struct plan *plan = view.plan;
	json_t *workspace = jsonx_texts(plan->workspace.items);
	char *private_path = NULL;

	view.private_path = place == PLACE_ESCALATED && plan->confined ? &private_path : NULL;
	view.workspace = workspace;
	evidence_gather(inspection, action, executable, place, &view);
	remember_find_rules(action, &inspection->rule_heads);
	inspection->repository = git_folder_find_top(plan->cwd);
	json_decref(workspace);
	free(private_path);
}
