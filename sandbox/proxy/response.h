/* What a server answers to one request, made fit for the client. No I/O. */
#pragma once

#include "sandbox/proxy/echo.h"
#include "sandbox/proxy/flow.h"
#include "sandbox/proxy/http.h"

#include <zlib.h>

/* Set the first two, and leave the rest zeroed. */
struct response {
	const struct http_request *request;
	const struct echo *echo;
	struct http_response head;
	bool heard;   /* the server has sent something */
	bool started; /* the client has been given the final head */
	struct http_body body;
	bool chunked, same_length; /* as the client gets it */
	z_stream *inflater;
	struct buf packed, content, hidden; /* the stages of the body */
};

/* A flow_filter. After a head that agrees to a WebSocket, the frames stay in in. */
enum flow_state response_filter(void *response, struct buf *in, bool at_end, struct buf *out,
				struct error *err);
void response_release(struct response *response);

/* The same for the frames of a WebSocket, from the server. Set echo, and leave the rest zeroed. */
struct websocket {
	const struct echo *echo;
	uint8_t first; /* byte of the frame that is being read */
	uint64_t left; /* of its payload */
	struct buf content, hidden;
};

/* A longer frame is passed on in fragments of this size. */
enum { WEBSOCKET_FRAME_BYTES = 1 << 20 };

enum flow_state websocket_filter(void *websocket, struct buf *in, bool at_end, struct buf *out,
				 struct error *err);
void websocket_release(struct websocket *websocket);
