#include "policy/rules/hearing.h"

#include "policy/base/text.h"
#include "policy/shell/part.h"

/* Input to a terminal is commands if a shell is waiting there, or if nothing else is known to. */
static bool reads_commands(const struct script *script)
{
	const struct part *last = script->parts;

	while (last && last->next)
		last = last->next;
	return !last || (!last->file && programs_is_shell(part_program(last)));
}

static void read_script(struct hearing *hearing)
{
	const struct action *action = &hearing->record->action;
	const struct strlist *wrappers = &hearing->policy->config->wrappers;

	script_init_action(&hearing->script, action, wrappers);
	if (action->input && *action->input && reads_commands(&hearing->script)) {
		script_release(&hearing->script);
		script_init(&hearing->script, action->input, NULL, wrappers);
	}
}

static bool is_distrusted(const struct config *config, const struct record *record)
{
	for (size_t i = 0; i < json_array_size(record->workspace); i++)
		if (config_distrusts(config,
				     json_string_value(json_array_get(record->workspace, i))))
			return true;
	return record->action.cwd && config_distrusts(config, record->action.cwd);
}

void hearing_init(struct hearing *hearing, const struct policy *policy, const struct record *record)
{
	hearing->policy = policy;
	hearing->record = record;
	hearing->distrusted = is_distrusted(policy->config, record);
	hearing->irregular = doc_get_text(record->evidence, "irregular");
	workspace_init(&hearing->workspace, record->workspace, record->action.cwd, policy->home,
		       policy->config);
	hearing->assessor =
		(struct assessor){ .rules = policy->rules,
				   .destructive = policy->destructive,
				   .workspace = &hearing->workspace,
				   .routine = !hearing->distrusted && !policy->rules_alone };
	read_script(hearing);
	assessment_make(&hearing->assessment, &hearing->script, &hearing->assessor);
}

void hearing_release(struct hearing *hearing)
{
	script_release(&hearing->script);
	workspace_release(&hearing->workspace);
}
