#include "sandbox/inspector/endpoint_match.h"

#include "policy/rules/judge.h"
#include "sandbox/inspector/evidence/evidence.h"
#include "sandbox/inspector/evidence/repository.h"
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
	struct evidence_view view = evidence_view_of(&inspector->plan, &inspector->config, NULL);
	struct script script;

	view.repositories = repositories_new(inspector->git, REPOSITORIES_TIMEOUT_MS);
	script_init_action(&script, command, &inspector->config.wrappers);
	json_t *scripts = scripts_gather(&script, &view);
	script_release(&script);
	repositories_free(view.repositories);
	return scripts;
}

/* The judgement is the one that the endpoint would make of the record, less its allow rules. */
bool endpoint_match_spares(const struct inspector *inspector, const struct action *command)
{
	struct endpoint_match *match = inspector->endpoint_match;
	struct judgement judgement = { 0 };

	if (!inspector->config.endpoint)
		return true;
	json_t *roots = jsonx_texts(inspector->plan.workspace.items);
	json_t *scripts = gather_scripts(inspector, command);
	const struct record record = {
		.action = *command, .workspace = roots, .facts.scripts = scripts, .confined = true
	};
	const struct policy *policy = endpoint_match_lock(match);
	if (policy)
		policy_judge(policy, &record, &judgement);
	endpoint_match_unlock(match);
	json_decref(scripts);
	json_decref(roots);
	return judgement.decision == DECISION_ALLOW;
}
