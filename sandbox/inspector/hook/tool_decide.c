#include "sandbox/inspector/hook/tool_decide.h"

#include "policy/config/config.h"
#include "sandbox/inspector/evidence/scripts.h"
#include "sandbox/inspector/hook/escalation_route.h"
#include "sandbox/supervisor/ask/ask.h"
#include "sandbox/supervisor/ask/record_build.h"

static void review(struct screening *screening, bool confined)
{
	const struct ask_request request = {
		.action = screening->call.action.json,
		.evidence = screening->call.evidence,
		.justification = screening->call.justification,
		.category = screening->call.category,
		.confined = confined,
		.tells_agent = true,
		.caller = screening->caller,
	};
	struct verdict verdict = { 0 };

	ask_review(screening->run->ask, &request, &verdict);
	reply_set_verdict(screening->reply, &verdict);
}

/* Under the external backend a container is the boundary, and no write or connection is held. */
static bool is_only_gate(const struct screening *screening)
{
	return screening->run->policy->config->backend == BACKEND_EXTERNAL;
}

/* --yolo: no sandbox, and no approvals. */
static bool is_unchecked(const struct screening *screening)
{
	const struct config *config = screening->run->policy->config;

	return config->mode == SANDBOX_FULL_ACCESS && config->approval == APPROVAL_NEVER;
}

static bool passes(struct screening *screening)
{
	enum decision decision = tool_call_judge(&screening->call, screening->run->policy,
						 &screening->run->plan->workspace);

	return decision == DECISION_ALLOW ||
	       (decision == DECISION_REVIEW && is_unchecked(screening));
}

/* An interrupted turn's calls go to the reviewer, which alone knows what a person has approved. */
static void pass(struct screening *screening, bool always_sent)
{
	if (always_sent || ask_is_interrupted(screening->run->ask))
		review(screening, true);
	else
		screening->reply->decision = DECISION_ALLOW;
}

bool screening_can_escalate(const struct agent_services *run)
{
	return run->plan->confined && run->policy->config->asks[CATEGORY_SANDBOX_APPROVAL] &&
	       run->policy->config->network.mode != NETWORK_BLOCKED;
}

static bool grants_cross(const struct screening *screening)
{
	for (size_t i = 0; i < json_array_size(screening->grants); i++)
		if (plan_access(screening->run->plan,
				doc_get_text(json_array_get(screening->grants, i), "path")) !=
		    PLAN_WRITE)
			return true;
	return false;
}

/* A git hook or a program in the workspace is code that the sandbox can write. */
static char *route(const struct screening *screening, const struct script *script)
{
	char *line = escalation_route(script, screening->call.action.shell);
	struct evidence_view view =
		docket_view(screening->run->plan, screening->run->policy->config, NULL);
	json_t *scripts = line ? scripts_gather(script, &view) : NULL;

	if (json_array_size(scripts)) {
		free(line);
		line = NULL;
	}
	json_decref(scripts);
	return line;
}

static void decide_script(struct screening *screening, const struct script *script)
{
	bool open =
		screening_can_escalate(screening->run) && !ask_is_interrupted(screening->run->ask);

	if (open && screening->event->kind == EVENT_BEFORE_TOOL)
		screening->reply->command = route(screening, script);
	if (screening->reply->command || (open && escalation_route_is_taken(script))) {
		screening->reply->decision = DECISION_ALLOW;
	} else if (!passes(screening)) {
		outside_add_named(script, screening->grants);
		review(screening, screening->run->plan->confined && !grants_cross(screening));
	} else {
		pass(screening, screening->run->policy->config->endpoint);
	}
}

static void decide_command(struct screening *screening)
{
	struct script script;

	script_init_action(&script, &screening->call.action,
			   &screening->run->policy->config->wrappers);
	decide_script(screening, &script);
	script_release(&script);
}

/* The kernel would refuse it too, but with no reason. */
static bool refuse_closed(struct screening *screening)
{
	const struct strlist *paths = &screening->call.paths;

	for (size_t i = 0; i < paths->count; i++) {
		if (plan_access(screening->run->plan, paths->items[i]) != PLAN_CLOSED)
			continue;
		ask_note_refusal(screening->run->ask, screening->call.action.json, NULL,
				 "The path is closed, and no verdict opens it.");
		screening->reply->decision = DECISION_DENY;
		ask_take_refusals(screening->run->ask, &screening->reply->text);
		return true;
	}
	return false;
}

/* The broker would hold the write too, but would show the reviewer a path without its content. */
static void decide_edit(struct screening *screening)
{
	const struct strlist *paths = &screening->call.paths;

	for (size_t i = 0; i < paths->count; i++)
		if (plan_access(screening->run->plan, paths->items[i]) != PLAN_WRITE)
			json_array_append_new(screening->grants,
					      json_pack("{ssssso}", "kind", "file", "op", "write",
							"path", doc_text(paths->items[i])));
	if (!passes(screening) || json_array_size(screening->grants))
		review(screening, !json_array_size(screening->grants));
	else
		pass(screening, false);
}

static void decide_external(struct screening *screening)
{
	if (passes(screening) && is_unchecked(screening)) {
		pass(screening, false);
		return;
	}
	if (screening->call.connection)
		json_array_append(screening->grants, screening->call.connection);
	review(screening, false);
}

void screening_decide(struct screening *screening)
{
	enum tool_class class = screening->call.class;

	if (refuse_closed(screening))
		return;
	if (is_only_gate(screening) && class != TOOL_INTERNAL && class != TOOL_QUESTION)
		class = TOOL_EXTERNAL;
	switch (class) {
	case TOOL_SHELL:
		decide_command(screening);
		break;
	case TOOL_EDIT:
	case TOOL_PATCH:
		decide_edit(screening);
		break;
	case TOOL_READ:
	case TOOL_INTERNAL:
		pass(screening, false);
		break;
	case TOOL_EXTERNAL:
	case TOOL_FETCH:
	case TOOL_TERMINAL:
	case TOOL_PERMISSIONS:
		decide_external(screening);
		break;
	case TOOL_QUESTION:
		break;
	}
}
