#include "sandbox/inspector/phrase.h"

#include "policy/mask.h"
#include "policy/mask/known_secrets.h"
#include "sandbox/inspector/inspector.h"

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

char *phrase_of_step(const struct action *action)
{
	struct strlist paths = STRLIST_INIT;
	struct buf line = BUF_INIT;

	if (action->patch)
		action_add_patch_paths(action->patch, &paths);
	for (size_t i = 0; i < paths.count; i++) {
		const char *path = paths.items[i];
		const size_t len = action->cwd ? strlen(action->cwd) : 0;
		const bool is_below = len && text_starts(path, action->cwd) && path[len] == '/';

		buf_printf(&line, "%s%s", i ? ", " : "edit ", is_below ? path + len + 1 : path);
	}
	char *label = phrase_of(
		paths.count ? &(struct action){ .kind = ACTION_COMMAND, .shell = line.data }
			    : action);
	buf_release(&line);
	strlist_release(&paths);
	return label;
}

/* Takes the phrase. No inspection goes with it, from which the asker would learn the values. */
static char *mask_values(struct inspector *inspector, char *phrase)
{
	if (!phrase || !known_secrets_may_be_in(phrase))
		return phrase;
	struct known_secrets *known = known_secrets_new(&STRLIST_INIT, ERROR_IGNORED);
	json_t *values = inspector_list_secrets(inspector, NULL);

	known_secrets_add_all(known, values);
	char *masked = known_secrets_mask(known, phrase);
	known_secrets_free(known);
	json_decref(values);
	free(phrase);
	return masked;
}

int phrase_answer(struct inspector *inspector, struct message *request, int supervisor,
		  struct error *err)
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
	phrase = mask_values(inspector, phrase);
	message_add_text(&answer, phrase);
	if (rc == 0)
		rc = message_send(supervisor, &answer, err);
	message_release(&answer);
	free(phrase);
	json_decref(json);
	return rc;
}
