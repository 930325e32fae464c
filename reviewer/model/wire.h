/* The HTTP APIs of models. Each is a small adapter; what they share is here. No I/O. */
#pragma once

#include "policy/config/model_choice.h"
#include "reviewer/model/answer.h"
#include "reviewer/model/transport.h"

/* What an adapter finds in a reply. Strings are borrowed from it. */
struct wire_reply {
	const char *text;
	const char *stop_reason; /* in the API's own words; NULL if it gave none */
	struct usage usage;
	bool from_ollama;
};

struct wire_format {
	const char *path;         /* below the provider's base URL */
	const char *key_prefix;   /* of the header that carries the key */
	const char *fixed_header; /* or NULL */
	json_t *(*request)(const struct model_choice *choice, const struct question *question);
	/* Reads a reply that has status 200 and no error. */
	struct wire_reply (*read)(const json_t *reply);
};

extern const struct wire_format wire_formats[]; /* by enum wire_api */

void wire_write(const struct model_choice *choice, const struct question *question, struct buf *url,
		struct strlist *headers, struct buf *body);
void wire_read(const struct model_choice *choice, const struct question *question,
	       const struct transport_reply *reply, struct answer *answer);
