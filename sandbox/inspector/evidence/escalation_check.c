#include "sandbox/inspector/evidence/escalation_check.h"

#include "policy/base/path.h"
#include "policy/base/program.h"
#include "policy/base/text.h"
#include "policy/config/config.h"
#include "policy/rules/assessment.h"
#include "policy/shell/part.h"
#include "sandbox/plan/plan.h"
#include "sandbox/plan/search_path.h"

#include <unistd.h>

/* A cd leads only where the caller could have started. A filter is said to look at ".". */
static void note_file(const struct part *part, const struct word *word, enum use use, void *file)
{
	bool harmless =
		text_is(part_program(part), "cd") || (use == USE_NAME && text_is(word->text, "."));

	if (!*(char **)file && !harmless)
		*(char **)file = mem_strdup(word->text);
}

/* With no rules, so that the answer holds under an endpoint's too. */
static void weigh_files(struct footing *footing, struct script *script, const struct action *action,
			const struct plan *plan)
{
	json_t *roots = doc_texts(plan->workspace.items);
	char *home = path_home(), *file = NULL;
	struct rules *none = rules_new();
	struct assessment assessment;
	struct workspace workspace;

	workspace_init(&workspace, roots, action->cwd, home, NULL);
	workspace.notice = note_file;
	workspace.arg = &file;
	assessment_make(
		&assessment, script,
		&(struct assessor){ .rules = none, .workspace = &workspace, .routine = true });
	footing->only_reads = file && assessment.coverage == COVERAGE_ROUTINE;
	if (file && !footing->only_reads)
		footing->doubt =
			mem_printf("it uses %.300s, which the sandbox can replace by a link "
				   "while the command runs outside",
				   file);
	workspace_release(&workspace);
	rules_free(none);
	json_decref(roots);
	free(home);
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

void footing_init(struct footing *footing, const struct action *action, const struct plan *plan,
		  const struct config *config)
{
	struct script script;
	char *program;

	*footing = (struct footing){ 0 };
	script_init_action(&script, action, &config->wrappers);
	program = find_exposed_program(&script, action->cwd, plan);
	if (program)
		footing->doubt =
			mem_printf("%.300s lies in a folder that the sandbox can write", program);
	else if (plan->confined)
		weigh_files(footing, &script, action, plan);
	footing->search_path = getenv("PATH") && (program || !plan->confined)
				       ? mem_strdup(getenv("PATH"))
				       : search_path_guard(plan, getenv("PATH"));
	script_release(&script);
	free(program);
}

void footing_release(struct footing *footing)
{
	free(footing->doubt);
	free(footing->search_path);
	*footing = (struct footing){ 0 };
}

void footing_environment(const struct footing *footing, struct strlist *env)
{
	for (char **variable = environ; *variable; variable++)
		if (!text_starts(*variable, "PATH="))
			strlist_add(env, *variable);
	strlist_take(env, mem_printf("PATH=%s", footing->search_path));
}
