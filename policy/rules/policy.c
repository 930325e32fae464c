#include "policy/rules/policy.h"

#include "embedded/policy.h"
#include "policy/config/config.h"
#include "policy/domain.h"
#include "policy/mask.h"
#include "policy/rules/rules.h"

static void add_forced_rule(struct rules *rules, const json_t *item)
{
	const json_t *pattern = json_object_get(item, "pattern");
	bool prompts = text_is(jsonx_get_text(item, "decision"), "prompt");
	struct rule rule = {
		.decision = prompts ? DECISION_REVIEW : DECISION_DENY,
		.justification = jsonx_get_text(item, "justification"),
		.file = CONFIG_REQUIREMENTS_FILE,
		.line = (int)jsonx_get_int(item, "line"),
		.length = json_array_size(pattern),
	};

	rule.pattern = arena_alloc(&rules->arena, rule.length * sizeof(*rule.pattern));
	for (size_t i = 0; i < rule.length; i++) {
		const json_t *texts = json_array_get(pattern, i);
		struct pattern_choice *choice = &rule.pattern[i];

		choice->count = json_array_size(texts);
		choice->texts = arena_alloc(&rules->arena, choice->count * sizeof(*choice->texts));
		for (size_t j = 0; j < choice->count; j++)
			choice->texts[j] = json_string_value(json_array_get(texts, j));
	}
	rules_add(rules, &rule);
}

/* Masked, since the store keeps the hash and it would confirm guesses at a password. */
static void hash_settings(struct hash *hash, const struct config *config)
{
	json_t *settings = json_pack("[oo]", mask_json(config->json), mask_json(config->required));

	jsonx_hash(hash, settings);
	json_decref(settings);
}

int policy_load(struct policy **result, const struct config *config, struct error *err)
{
	struct policy *policy = mem_alloc(sizeof(*policy));
	const char *builtin = embedded_policy_rules_builtin_rules;
	struct strlist files = STRLIST_INIT;
	struct hash hash;

	*policy = (struct policy){ .config = config,
				   .rules = rules_new(),
				   .destructive = rules_new(),
				   .home = path_home(),
				   .hash = "sha256:" };
	hash_init(&hash);
	hash_settings(&hash, config);
	hash_add_field(&hash, builtin);
	for (size_t i = 0; i < json_array_size(config->forced_rules); i++)
		add_forced_rule(policy->rules, json_array_get(config->forced_rules, i));
	int rc = load_rules_text(policy->destructive, POLICY_BUILTIN_FILE, builtin, strlen(builtin),
				 err);
	if (rc == 0)
		rc = rules_folder_list(config->rules_folder, &files, err);
	for (size_t i = 0; rc == 0 && i < files.count; i++)
		rc = load_rules_file(policy->rules, files.items[i], &hash, err);
	strlist_release(&files);
	if (rc < 0) {
		policy_free(policy);
		return -1;
	}
	hash_finish(&hash, policy->hash + strlen("sha256:"));
	*result = policy;
	return 0;
}

void policy_free(struct policy *policy)
{
	if (!policy)
		return;
	rules_free(policy->rules);
	rules_free(policy->destructive);
	free(policy->home);
	free(policy);
}

bool judgement_set(struct judgement *judgement, enum decision decision, const struct rule *rule,
		   const char *format, ...)
{
	char reason[2 * sizeof(judgement->reason)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	if (rule && rule->justification)
		snprintf(strchr(reason, '\0'), sizeof(reason) - strlen(reason), " %s",
			 rule->justification);
	text_copy(judgement->reason, sizeof(judgement->reason), reason);
	judgement->decision = decision;
	judgement->decider = DECIDER_RULE;
	judgement->may_be_forbidden = rule && rule->decision == DECISION_DENY;
	judgement->rule[0] = '\0';
	if (rule)
		snprintf(judgement->rule, sizeof(judgement->rule), "%.490s:%d", rule->file,
			 rule->line);
	return true;
}

enum decision policy_decide_host(const struct policy *policy, const char *host)
{
	const struct config_network *network = &policy->config->network;
	const struct rule *rule = rules_match_host(policy->rules, host);

	if (network->mode == NETWORK_BLOCKED || domain_find(&network->denied, host))
		return DECISION_DENY;
	if (rule)
		return rule->decision;
	return domain_find(&network->allowed, host) ? DECISION_ALLOW : DECISION_REVIEW;
}

enum decision policy_judge_host(const struct policy *policy, const char *host,
				struct judgement *judgement)
{
	static const char *const verbs[] = { [DECISION_DENY] = "forbids",
					     [DECISION_REVIEW] = "asks for a review of",
					     [DECISION_ALLOW] = "allows" };
	const struct rule *rule = rules_match_host(policy->rules, host);
	const char *denied = domain_find(&policy->config->network.denied, host),
		   *allowed = domain_find(&policy->config->network.allowed, host);
	const enum decision decision = policy_decide_host(policy, host);

	if (rule && rule->decision == decision)
		judgement_set(judgement, decision, rule, "A rule %s the host %s.", verbs[decision],
			      rule->host);
	else if (denied)
		judgement_set(judgement, decision, NULL, "The configuration denies the host %s.",
			      denied);
	else if (decision == DECISION_DENY)
		judgement_set(judgement, decision, NULL, "The network is blocked.");
	else if (allowed)
		judgement_set(judgement, decision, NULL, "The configuration allows the host %s.",
			      allowed);
	else
		judgement_set(judgement, decision, NULL, "No rule settles it.");
	judgement->prompted = rule && judgement->decision == DECISION_REVIEW;
	return judgement->decision;
}
