#include "sandbox/inspector/hook/tool_decide.h"

#include "sandbox/inspector/evidence/scripts.h"
#include "sandbox/inspector/hook/escalation_route.h"
#include "sandbox/inspector/hook/tool_paths.h"

struct deciding {
	const struct run_hook *hook;
	const struct config *config;
	const struct plan *plan;
	struct tool_call *call;
	bool interrupted;
	struct tool_decision result;
};

static void review(struct deciding *deciding, bool confined)
{
	deciding->result.decision = DECISION_REVIEW;
	deciding->result.confined = confined;
}

/* An interrupted turn's calls go to the reviewer, which alone knows what a person has approved. */
static void pass(struct deciding *deciding, bool always_sent)
{
	if (always_sent || deciding->interrupted)
		review(deciding, true);
	else
		deciding->result.decision = DECISION_ALLOW;
}

/* --yolo: no sandbox, and no approvals. */
static bool is_unchecked(const struct config *config)
{
	return config->mode == SANDBOX_FULL_ACCESS && config->approval == APPROVAL_NEVER;
}

static bool rules_pass(struct deciding *deciding)
{
	enum decision decision =
		tool_call_judge(deciding->call, deciding->hook->policy, &deciding->plan->workspace);

	return decision == DECISION_ALLOW ||
	       (decision == DECISION_REVIEW && is_unchecked(deciding->config));
}

bool tool_decide_can_escalate(const struct run_hook *hook)
{
	const struct config *config = hook->policy->config;

	return hook->plan->confined && config->asks[CATEGORY_SANDBOX_APPROVAL] &&
	       config->network.mode != NETWORK_BLOCKED;
}

/* A git hook or a program in the workspace is code that the sandbox can write. */
static char *route(const struct deciding *deciding, const struct script *script)
{
	char *line =
		escalation_route(script, deciding->call->action.shell, deciding->hook->program);
	struct evidence_view view = evidence_view_of(deciding->plan, deciding->config, NULL);
	json_t *scripts = line ? scripts_gather(script, &view) : NULL;

	if (json_array_size(scripts)) {
		free(line);
		line = NULL;
	}
	json_decref(scripts);
	return line;
}

static void decide_command(struct deciding *deciding, const struct event *event)
{
	bool open = tool_decide_can_escalate(deciding->hook) && !deciding->interrupted;
	struct script script;

	script_init_action(&script, &deciding->call->action, &deciding->config->wrappers);
	if (open && event->kind == EVENT_BEFORE_TOOL)
		deciding->result.command = route(deciding, &script);
	if (deciding->result.command ||
	    (open && escalation_route_is_taken(&script, deciding->hook->program))) {
		deciding->result.decision = DECISION_ALLOW;
	} else if (!rules_pass(deciding)) {
		tool_paths_add_named(&script, deciding->result.grants);
		review(deciding, deciding->plan->confined);
	} else {
		pass(deciding, deciding->config->endpoint);
	}
	script_release(&script);
}

/* The broker would hold the write too, but would show the reviewer a path without its content. */
static void decide_edit(struct deciding *deciding)
{
	const struct strlist *paths = &deciding->call->paths;

	for (size_t i = 0; i < paths->count; i++)
		if (plan_access(deciding->plan, paths->items[i]) != PLAN_WRITE)
			json_array_append_new(deciding->result.grants,
					      json_pack("{ssssso}", "kind", "file", "op", "write",
							"path", doc_text(paths->items[i])));
	if (!rules_pass(deciding) || json_array_size(deciding->result.grants))
		review(deciding, true);
	else
		pass(deciding, false);
}

static void decide_external(struct deciding *deciding)
{
	if (rules_pass(deciding) && is_unchecked(deciding->config)) {
		pass(deciding, false);
		return;
	}
	if (deciding->call->connection)
		json_array_append(deciding->result.grants, deciding->call->connection);
	review(deciding, false);
}

struct tool_decision tool_decide(const struct run_hook *hook, const struct event *event,
				 struct tool_call *call, bool interrupted)
{
	struct deciding deciding = { hook, hook->policy->config, hook->plan,
				     call, interrupted,          { .grants = json_array() } };
	enum tool_class class = call->class;

	/* The kernel would refuse it too, but with no reason. */
	for (size_t i = 0; i < call->paths.count; i++)
		if (plan_access(hook->plan, call->paths.items[i]) == PLAN_CLOSED)
			return deciding.result;
	/* There a container is the boundary, and no write or connection is held. */
	if (deciding.config->backend == BACKEND_EXTERNAL && class != TOOL_INTERNAL)
		class = TOOL_EXTERNAL;
	switch (class) {
	case TOOL_SHELL:
		decide_command(&deciding, event);
		break;
	case TOOL_EDIT:
	case TOOL_PATCH:
		decide_edit(&deciding);
		break;
	case TOOL_READ:
	case TOOL_INTERNAL:
		pass(&deciding, false);
		break;
	case TOOL_EXTERNAL:
	case TOOL_FETCH:
	case TOOL_TERMINAL:
	case TOOL_PERMISSIONS:
	case TOOL_QUESTION:
		decide_external(&deciding);
		break;
	}
	return deciding.result;
}
