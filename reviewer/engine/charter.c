#include "reviewer/engine/charter.h"

#include "policy/base/mem.h"
#include "policy/rules/rules.h"
#include "reviewer/model/fallback.h"

static int64_t input_tokens(const struct config_review *review)
{
	int64_t room = review->context_window - review->max_output_tokens;

	return room > 0 && room < review->max_input_tokens ? room : review->max_input_tokens;
}

/* The hash is of the very text that the store keeps, so that an audit can check it. */
static void summarise(struct charter *charter)
{
	struct buf text = BUF_INIT;
	char hex[HASH_HEX_SIZE];

	charter->summary = json_object();
	doc_set_text(charter->summary, "instructions", charter->instructions);
	doc_set_int(charter->summary, "max_input_tokens", input_tokens(&charter->config->review));
	doc_set_int(charter->summary, "history_bytes", charter->history_bytes);
	json_object_set_new(charter->summary, "rules", rules_describe(charter->policy->rules));
	doc_set_text(charter->summary, "settings", charter->policy->hash);
	doc_dump(&text, charter->summary);
	hash_bytes(text.data, text.len, hex);
	snprintf(charter->hash, sizeof(charter->hash), "sha256:%s", hex);
	buf_release(&text);
}

struct charter *charter_new(struct loop *loop, struct config *config, const char *agent,
			    struct error *err)
{
	struct charter *charter = mem_alloc(sizeof(*charter));

	charter->config = config;
	charter->references = 1;
	if (policy_load(&charter->policy, config, err) < 0 ||
	    fallback_new(&charter->models, loop, config, agent, err) < 0) {
		charter_free(charter);
		return NULL;
	}
	charter->instructions = prompt_instructions(config);
	charter->history_bytes =
		prompt_history_bytes(charter->instructions, input_tokens(&config->review));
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
	fallback_free(charter->models);
	policy_free(charter->policy);
	config_free(charter->config);
	json_decref(charter->summary);
	free(charter->instructions);
	free(charter);
}

bool charter_prompt(const struct charter *charter, struct prompt *prompt, const json_t *entries,
		    const struct record *record, bool approved)
{
	const struct config_review *review = &charter->config->review;

	prompt_init(prompt, charter->instructions, input_tokens(review), entries, record, approved);
	return prompt->tokens + review->max_output_tokens <= review->context_window;
}

struct question charter_question(const struct charter *charter, const struct prompt *prompt,
				 const char *cache_key)
{
	return (struct question){
		.instructions = charter->instructions,
		.prompt = &prompt->text,
		.repeated_len = prompt->history_len,
		.tokens = prompt->tokens,
		.cache_key = cache_key,
		.max_output_tokens = charter->config->review.max_output_tokens,
		.effort = charter->config->review.reasoning_effort,
	};
}
