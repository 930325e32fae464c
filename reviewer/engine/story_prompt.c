#include "reviewer/engine/story_prompt.h"

#include "reviewer/engine/prompt.h"

static int add_prompt(json_t *story, struct error *err)
{
	const json_t *policy = json_object_get(story, "policy_document");
	const char *instructions = doc_get_text(policy, "instructions");
	struct record record;
	struct prompt prompt;

	if (!instructions || doc_get_int(story, "attempts") == 0)
		return 0;
	if (record_init(&record, json_object_get(story, "record"), err) < 0)
		return error_wrap(err, "the stored record of review %s", doc_get_text(story, "id"));
	prompt_init(&prompt, instructions, doc_get_int(policy, "max_input_tokens"),
		    json_object_get(story, "entries"), &record,
		    doc_get_text(story, "override_of") != NULL);
	json_object_set_new(story, "prompt",
			    json_pack("{ss so}", "instructions", instructions, "text",
				      doc_text(buf_text(&prompt.text))));
	prompt_release(&prompt);
	record_release(&record);
	return 0;
}

int story_prompt_query(struct store *store, const struct audit_query *query,
		       struct audit_answer *answer, struct error *err)
{
	json_t *story;

	if (audit_story(store, query, answer, &story, err) < 0)
		return -1;
	if (story && add_prompt(story, err) < 0) {
		json_decref(story);
		return -1;
	}
	if (story)
		audit_answer_set(answer, story);
	return 0;
}
