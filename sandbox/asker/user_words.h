/*
 * The only ways by which an entry of the thread comes to be the user's. Each serves the request
 * of the same name in asker_protocol.h, and fills the answer.
 */
#pragma once

#include "sandbox/asker/asker.h"

MUST_CHECK int user_words_add_entries(struct asker *asker, struct message *request,
				      struct message *answer, struct error *err);
/* What the user has said since the last time goes before the step. */
MUST_CHECK int user_words_add_step(struct asker *asker, struct message *request,
				   struct message *answer, struct error *err);
/* To type a command is to speak, as with a prompt, so it enters the thread. */
MUST_CHECK int user_words_claim_command(struct asker *asker, struct message *request,
					struct message *answer, struct error *err);
