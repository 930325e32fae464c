/* An organisation's endpoint, as its clients see it: a local reviewer and the commands. */
#pragma once

#include "policy/config/config.h"
#include "reviewer/model/transport.h"
#include "store/audit.h"

struct endpoint_request {
	const char *path;       /* percent-encoded */
	const json_t *query;    /* an object of strings, or NULL */
	const struct buf *body; /* NULL makes it a GET */
	int64_t wait_ms;        /* how long the endpoint may rightly stay silent */
};

/* Fails if the URL would expose the token, or APPROVD_TOKEN holds none. */
MUST_CHECK int endpoint_check(const struct config *config, struct error *err);
/* For a checked endpoint. Reviews are always asked for as async. See transport_start(). */
struct transfer *endpoint_send(const struct config *config, struct transport *transport,
			       const struct endpoint_request *request, transport_done *done,
			       void *arg);
/* Fails, with the endpoint's own words where it has any, unless the reply is a success. */
MUST_CHECK int endpoint_check_reply(const struct transport_reply *reply, struct error *err);
/* For a command: checks, sends and blocks. Replaces the body and the cursor of answer. */
MUST_CHECK int endpoint_call(const struct config *config, struct endpoint_request request,
			     struct audit_answer *answer, struct error *err);
