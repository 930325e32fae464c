/* Copies bytes both ways between two streams, starting with what each has unread. */
#pragma once

#include "sandbox/proxy/http.h"
#include "sandbox/proxy/stream.h"

/* Passes on a half-close, and a reset as a reset. Returns when both directions have ended. */
void forward_tunnel(struct stream *client, struct stream *server);
/* One exchange: the request's body and nothing after it, and the response, marked as the last. */
void forward_exchange(struct stream *client, struct stream *server, struct http_body *body);
