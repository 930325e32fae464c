/* Commands that have their one review when they leave the sandbox, and so need none at the hook. */
#include "policy/known/lifted_programs.h"
#include "policy/known/programs.h"
#include "sandbox/inspector/hook/tool_call.h"

/* A program of that name in the workspace is not this one, and leads to no review. */
static bool is_escalation(const struct part *part, const char *program)
{
	for (; part; part = part->wrapper)
		if (text_is(part_word(part, 1), "escalate") &&
		    (text_is(part_word(part, 0), "approvd") ||
		     text_is(part_word(part, 0), program)))
			return true;
	return false;
}

static bool does_nothing_itself(const struct part *part)
{
	return text_is(part_program(part), "cd") || part->transparent;
}

bool later_review_of_escalation(const struct script *script, const char *program)
{
	bool asked = false;

	for (const struct part *part = script->parts; part; part = part->next) {
		if (is_escalation(part, program))
			asked = true;
		else if (!does_nothing_itself(part))
			return false;
	}
	return asked && !script->error;
}

bool later_review_of_lifted(const struct script *script)
{
	for (const struct part *part = script->parts; part; part = part->next) {
		const struct lifted_program *row = lifted_program_find(part_program(part));

		if (part->redirects || (!does_nothing_itself(part) &&
					(!row || row->only_with || row->only_without_proxy ||
					 !programs_is_system(part_word(part, 0)))))
			return false;
	}
	return !script->error && !script->doubt;
}
