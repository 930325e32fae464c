/* Gives a run the rules of its token's tenant, so that it need send only what they match. */
#include "policy/rules/tenant_rules.h"
#include "reviewer/http/routes.h"

void rules_route_get(struct api_call *call)
{
	struct tenant_policy *policy = call->request.policy;

	if (!policy->tenant_rules)
		policy->tenant_rules = tenant_rules_describe(policy->ruleset);
	const char *version = jsonx_get_text(policy->tenant_rules, "version");
	json_t *reply =
		json_pack("{ss ss sI}", "version", version, "policy", policy->hash, "refresh_ms",
			  (json_int_t)policy->config->server.rules_refresh_ms);
	if (!text_is(jsonx_get_text(call->query, "known"), version))
		json_object_update(reply, policy->tenant_rules);
	http_exchange_reply_json(call->exchange, 200, reply);
}
