/* The HTTP APIs of models. Each is a small adapter over what they share. No I/O. */
#pragma once

#include "policy/config/model_choice.h"
#include "reviewer/model/answer.h"
#include "reviewer/model/transport.h"

void wire_write(const struct model_choice *choice, const struct question *question, struct buf *url,
		struct strlist *headers, struct buf *body);
void wire_read(const struct model_choice *choice, const struct question *question,
	       const struct transport_reply *reply, struct answer *answer);
