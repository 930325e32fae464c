#include "sandbox/inspector/endpoint_match.h"

#include "policy/rules/judge.h"
#include "sandbox/inspector/evidence/repository.h"
#include "sandbox/inspector/hook/tool_call.h"
#include "sandbox/inspector/inspector.h"

int endpoint_match_set(struct endpoint_match *match, json_t *json, struct error *err)
{
	struct tenant_rules *rules = NULL;
	int rc = json ? tenant_rules_load(&rules, json, err) : 0;

	json_decref(json);
	if (rc < 0)
		return error_wrap(err, "the endpoint's rules");
	pthread_rwlock_wrlock(&match->lock);
	tenant_rules_free(match->rules);
	match->rules = rules;
	pthread_rwlock_unlock(&match->lock);
	return 0;
}

int endpoint_match_answer(struct endpoint_match *match, struct message *request, int supervisor,
			  struct error *err)
{
	if (endpoint_match_set(match, message_take_json(request), err) < 0)
		return -1;
	return message_send(supervisor, &(struct message){ .kind = INSPECT_TENANT_RULES }, err);
}

const struct policy *endpoint_match_lock(struct endpoint_match *match)
{
	pthread_rwlock_rdlock(&match->lock);
	return match->rules ? &match->rules->policy : NULL;
}

void endpoint_match_unlock(struct endpoint_match *match)
{
	pthread_rwlock_unlock(&match->lock);
}

static json_t *gather_scripts(const struct inspector *inspector, const struct action *command)
{
	struct evidence_view view = inspector_view(inspector);
	struct script script;

	script_init_action(&script, command, &inspector->config.wrappers);
	json_t *scripts = scripts_gather(&script, &view);
	script_release(&script);
	repositories_free(view.repositories);
	return scripts;
}

/* The endpoint's wrappers may show it a delete that was not looked at here. */
static bool finds_same_parts(const struct inspector *inspector, const struct policy *policy,
			     const struct action *command)
{
	struct script ours, theirs;

	script_init_action(&ours, command, &inspector->config.wrappers);
	script_init_action(&theirs, command, &policy->config->wrappers);
	bool same = ours.count == theirs.count;
	for (const struct part *one = ours.parts, *other = theirs.parts; same && one && other;
	     one = one->next, other = other->next)
		same = one->words.count == other->words.count;
	script_release(&ours);
	script_release(&theirs);
	return same;
}

/* The judgement is the one that the endpoint would make of the record, less its allow rules. */
bool endpoint_match_spares(const struct inspector *inspector, const struct tool_call *call)
{
	const struct action *command = &call->action;
	struct endpoint_match *match = inspector->endpoint_match;
	struct judgement judgement = { 0 };

	if (!inspector->config.endpoint)
		return true;
	json_t *roots = jsonx_texts(inspector->plan.workspace.items);
	json_t *scripts = gather_scripts(inspector, command);
	struct record record = {
		.action = *command, .workspace = roots, .facts.scripts = scripts, .confined = true
	};
	const struct policy *policy = endpoint_match_lock(match);
	record.facts.deletes_are_free =
		policy && call->deletes_are_free && finds_same_parts(inspector, policy, command);
	if (policy)
		policy_judge(policy, &record, &judgement);
	endpoint_match_unlock(match);
	json_decref(scripts);
	json_decref(roots);
	return judgement.decision == DECISION_ALLOW;
}
