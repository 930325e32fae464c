/* What a run's lines on stderr call an action. The supervisor masks nothing, so it asks here. */
#pragma once

struct inspector;

#include "policy/action.h"
#include "policy/base/message.h"

enum { PHRASE_MAX_BYTES = 300 };

/* Masked and shortened, for the caller to free. */
MUST_CHECK char *phrase_of(const struct action *action);
/* The same, but a patch goes by its files, since its first lines say little. */
MUST_CHECK char *phrase_of_step(const struct action *action);
/* Serves one INSPECT_PHRASE. */
MUST_CHECK int phrase_answer(struct inspector *inspector, struct message *request, int supervisor,
			     struct error *err);
