/*
 * One HTTP request and its reply, as the listener presents it to whoever serves it. It stays valid
 * until it has been replied to, even if the client hangs up. Loop thread only.
 */
#pragma once

#include "policy/base/doc.h"

enum { EXCHANGE_PEER_SIZE = 64 };

struct MHD_Connection;
struct MHD_Response;

struct exchange {
	const char *method;
	const char *path; /* still percent-encoded */
	struct buf body;  /* whole once it is handled; the handler may release it early */
	/* The handler may set this, to learn that the client left. It must still reply. */
	void (*hung_up)(void *arg);
	void *hung_up_arg;
	void *context; /* for whoever serves it */

	/* The listener's own. */
	struct MHD_Connection *mhd;
	struct MHD_Response *response;
	unsigned status;
	bool admitted;
	size_t body_max;
	const char *sender;
	void (*wake)(struct exchange *exchange);
};

/* Borrowed; NULL when it is absent. */
const char *exchange_header(const struct exchange *exchange, const char *name);
/* The client's IP address, in text; NULL if it has none. */
const char *exchange_peer(const struct exchange *exchange, char text[EXCHANGE_PEER_SIZE]);
/* A new object of the query's decoded pairs. A name that comes twice is an error. */
MUST_CHECK json_t *exchange_query(const struct exchange *exchange, struct error *err);
/* The length that the body is said to have; 0 for chunks. Fails if the headers disagree. */
MUST_CHECK int exchange_framing(const struct exchange *exchange, uint64_t *len, bool *chunked,
				struct error *err);

/* Lets in a body of up to so many bytes. sender is borrowed; see holdings_add(). */
void exchange_admit(struct exchange *exchange, size_t body_max, const char *sender);

/* Each copies what it is given. Only exchange_add_header() may follow, within the same callback. */
void exchange_reply(struct exchange *exchange, unsigned status, const char *content_type,
		    const char *bytes, size_t len);
/* Takes json. */
void exchange_reply_json(struct exchange *exchange, unsigned status, json_t *json);
/* Replies with an RFC 9457 problem document that has this detail. */
PRINTF_LIKE(3, 4)
void exchange_refuse(struct exchange *exchange, unsigned status, const char *format, ...);
void exchange_add_header(struct exchange *exchange, const char *name, const char *value);
/* Refuses with 429 or 503, and says when to try again. */
void exchange_defer(struct exchange *exchange, unsigned status, int64_t seconds,
		    const char *detail);
