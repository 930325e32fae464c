#include "reviewer/engine/charter.h"

#include "policy/base/mem.h"
#include "policy/rules/rules.h"
#include "reviewer/model/chain.h"

static void summarise(struct charter *charter)
{
	char hex[HASH_HEX_SIZE];
	struct hash hash;

	hash_init(&hash);
	hash_add_field(&hash, charter->policy->hash);
	hash_add_field(&hash, charter->instructions);
	hash_finish(&hash, hex);
	snprintf(charter->hash, sizeof(charter->hash), "sha256:%s", hex);

	charter->summary = json_object();
	doc_set_text(charter->summary, "instructions", charter->instructions);
	doc_set_int(charter->summary, "max_input_tokens", charter->config->review.max_input_tokens);
	json_object_set_new(charter->summary, "rules", rules_describe(charter->policy->rules));
}

struct charter *charter_new(struct loop *loop, struct config *config, const char *agent,
			    struct error *err)
{
	struct charter *charter = mem_alloc(sizeof(*charter));

	charter->config = config;
	charter->references = 1;
	if (policy_load(&charter->policy, config, err) < 0 ||
	    chain_new(&charter->models, loop, config, agent, err) < 0) {
		charter_free(charter);
		return NULL;
	}
	charter->instructions = prompt_instructions(config);
	summarise(charter);
	return charter;
}

struct charter *charter_ref(struct charter *charter)
{
	charter->references++;
	return charter;
}

void charter_free(struct charter *charter)
{
	if (!charter || --charter->references > 0)
		return;
	chain_free(charter->models);
	policy_free(charter->policy);
	config_free(charter->config);
	json_decref(charter->summary);
	free(charter->instructions);
	free(charter);
}

bool charter_fits(const struct charter *charter, const struct prompt *prompt)
{
	const struct config_review *review = &charter->config->review;

	return prompt->tokens + review->max_output_tokens <= review->context_window;
}

struct question charter_question(const struct charter *charter, const struct prompt *prompt,
				 const char *cache_key)
{
	return (struct question){
		.instructions = charter->instructions,
		.prompt = &prompt->text,
		.repeated_len = prompt->history_len,
		.cache_key = cache_key,
		.max_output_tokens = charter->config->review.max_output_tokens,
		.effort = charter->config->review.reasoning_effort,
	};
}
