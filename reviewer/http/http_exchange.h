/*
 * One HTTP request and its reply, as the listener presents it to whoever serves it. It stays valid
 * until it has been replied to, even if the client hangs up. Loop thread only.
 */
#pragma once

enum { HTTP_PEER_SIZE = 64 };

struct MHD_Connection;
struct MHD_Response;

struct http_exchange {
	const char *method;
	const char *path; /* still percent-encoded */
	struct buf body;  /* whole once it is handled; the handler may release it early */
	/* The handler may set this, to learn that the client left. It must still reply. */
	void (*hung_up)(void *context);
	void *context; /* for whoever serves it */

	/* The listener's own. */
	struct MHD_Connection *mhd;
	struct MHD_Response *response;
	unsigned status;
	bool admitted;
	size_t body_max;
	const char *sender;
	void (*wake)(struct http_exchange *exchange);
};

/* Borrowed; NULL when it is absent. */
const char *http_exchange_header(const struct http_exchange *exchange, const char *name);
/* The client's IP address, in text; NULL if it has none. */
const char *http_exchange_peer(const struct http_exchange *exchange, char text[HTTP_PEER_SIZE]);
/* A new object of the query's decoded pairs. A name that comes twice is an error. */
MUST_CHECK json_t *http_exchange_query(const struct http_exchange *exchange, struct error *err);
/* The length that the body is said to have; 0 for chunks. Fails if the headers disagree. */
MUST_CHECK int http_exchange_framing(const struct http_exchange *exchange, uint64_t *len,
				     bool *chunked, struct error *err);

/* Lets in a body of up to so many bytes. sender, borrowed or NULL, names whose quota it uses. */
void http_exchange_admit(struct http_exchange *exchange, size_t body_max, const char *sender);

/* Each copies its arguments. Only headers may be added afterwards, within the same callback. */
void http_exchange_reply(struct http_exchange *exchange, unsigned status, const char *content_type,
			 const char *bytes, size_t len);
/* Takes json. */
void http_exchange_reply_json(struct http_exchange *exchange, unsigned status, json_t *json);
/* Replies with an RFC 9457 problem document that has this detail. */
PRINTF_LIKE(3, 4)
void http_exchange_refuse(struct http_exchange *exchange, unsigned status, const char *format, ...);
void http_exchange_add_header(struct http_exchange *exchange, const char *name, const char *value);
/* Refuses with 429 or 503, and says when to try again. */
void http_exchange_retry_later(struct http_exchange *exchange, unsigned status, int64_t seconds,
			       const char *detail);
