#include "sandbox/inspector/evidence/disk.h"

#include "policy/base/program.h"
#include "policy/rules/assessment.h"
#include "policy/shell/script.h"
#include "sandbox/plan/plan.h"

/* A cd leads only where the caller could have started. A filter is said to look at ".". */
static void note_file(const struct part *part, const struct word *word, enum use use, void *file)
{
	bool harmless =
		text_is(part_program(part), "cd") || (use == USE_NAME && text_is(word->text, "."));

	if (!*(char **)file && !harmless)
		*(char **)file = mem_strdup(word->text);
}

/* With no rules, so that the answer holds under an endpoint's too. */
static void check_files(struct inspection *inspection, struct script *script,
			const struct action *action, const json_t *roots)
{
	char *file = NULL;
	struct rules *none = rules_new();
	struct assessment assessment;
	struct workspace workspace;

	workspace_init(&workspace, roots, action->cwd, NULL, NULL);
	workspace.notice = note_file;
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

void escalation_check(struct inspection *inspection, const struct action *action,
		      struct script *script, const struct evidence_view *view)
{
	char *program = find_exposed_program(script, action->cwd, view->plan);

	if (program)
		inspection->dependency =
			mem_printf("%.300s lies in a folder that the sandbox can write", program);
	else if (view->plan->confined)
		check_files(inspection, script, action, view->workspace);
	inspection->needs_writable_path = program;
	inspection->independent = !inspection->dependency;
	free(program);
}
