#include "sandbox/inspector/phrase.h"

#include "policy/mask.h"
#include "sandbox/inspector/inspector_protocol.h"

/* Masks before it shortens: half of a secret would not be recognised. */
char *phrase_of(const struct action *action)
{
	struct buf whole = BUF_INIT, phrase = BUF_INIT;

	action_describe(action, &whole);
	mask_text(&phrase, buf_text(&whole), whole.len);
	buf_release(&whole);
	if (phrase.len > PHRASE_MAX_BYTES) {
		buf_set_len(&phrase, text_cut(phrase.data, phrase.len, PHRASE_MAX_BYTES));
		buf_add_text(&phrase, "...");
	}
	return buf_take(&phrase);
}

int phrase_answer(struct message *request, int supervisor, struct error *err)
{
	json_t *json = message_take_json(request);
	const char *text = message_take_text(request);
	struct message answer = { .kind = INSPECTED_PHRASE };
	struct buf masked = BUF_INIT;
	struct action action;
	char *phrase = NULL;

	int rc = message_check(request, err);
	if (rc == 0 && text) {
		mask_text(&masked, text, strlen(text));
		phrase = buf_take(&masked);
	} else if (rc == 0 && (rc = action_parse(&action, json, err)) == 0) {
		phrase = phrase_of(&action);
	}
	message_add_text(&answer, phrase);
	if (rc == 0)
		rc = message_send(supervisor, &answer, err);
	message_release(&answer);
	free(phrase);
	json_decref(json);
	return rc;
}
