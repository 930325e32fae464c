#include "reviewer/engine/tenant_policy.h"

#include "policy/mask.h"
#include "policy/rules/rules.h"

static int64_t input_tokens(const struct config_review *review)
{
	int64_t room = review->context_window - review->max_output_tokens;

	return room > 0 && room < review->max_input_tokens ? room : review->max_input_tokens;
}

/* The hash is of the very text that the store keeps, so that an audit can check it. */
static void summarise(struct tenant_policy *policy)
{
	struct buf text = BUF_INIT;
	json_t *rules = rules_describe(policy->ruleset->rules);
	char hex[HASH_HEX_SIZE];

	policy->summary = json_object();
	jsonx_set_text(policy->summary, "instructions", policy->instructions);
	jsonx_set_int(policy->summary, "max_input_tokens", input_tokens(&policy->config->review));
	jsonx_set_int(policy->summary, "history_bytes", policy->history_bytes);
	json_object_set_new(policy->summary, "rules", mask_json(rules));
	json_decref(rules);
	jsonx_set_text(policy->summary, "settings", policy->ruleset->hash);
	jsonx_dump(&text, policy->summary);
	hash_bytes(text.data, text.len, hex);
	snprintf(policy->hash, sizeof(policy->hash), "sha256:%s", hex);
	buf_release(&text);
}

struct tenant_policy *tenant_policy_new(struct loop *loop, struct config *config, const char *agent,
					struct error *err)
{
	struct tenant_policy *policy = mem_alloc(sizeof(*policy));

	policy->config = config;
	policy->references = 1;
	if (policy_load(&policy->ruleset, config, err) < 0 ||
	    !(policy->secrets = known_secrets_new(&config->mask_patterns, err)) ||
	    fallback_new(&policy->models, loop, config, agent, err) < 0) {
		tenant_policy_free(policy);
		return NULL;
	}
	policy->instructions = prompt_instructions(config);
	policy->history_bytes =
		prompt_history_bytes(policy->instructions, input_tokens(&config->review));
	summarise(policy);
	return policy;
}

struct tenant_policy *tenant_policy_ref(struct tenant_policy *policy)
{
	policy->references++;
	return policy;
}

void tenant_policy_free(struct tenant_policy *policy)
{
	if (!policy || --policy->references > 0)
		return;
	fallback_free(policy->models);
	policy_free(policy->ruleset);
	known_secrets_free(policy->secrets);
	config_free(policy->config);
	json_decref(policy->summary);
	json_decref(policy->tenant_rules);
	free(policy->instructions);
	free(policy);
}

bool tenant_policy_question(const struct tenant_policy *policy, struct question *question,
			    const json_t *entries, const struct record *record, bool approved)
{
	const struct config_review *review = &policy->config->review;

	*question = (struct question){ .instructions = policy->instructions,
				       .max_output_tokens = review->max_output_tokens,
				       .effort = review->reasoning_effort };
	prompt_write(question, input_tokens(review), entries, record, approved);
	return question->tokens + review->max_output_tokens <= review->context_window;
}
