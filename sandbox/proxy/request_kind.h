/* Whether a request only reads. Whatever is in doubt is a write. No I/O. */
#pragma once

#include "sandbox/proxy/http.h"

enum { GRAPHQL_MAX_BYTES = 256 << 10, GRAPHQL_MAX_DEPTH = 128 };

/* How much of the body to read before asking for the kind. */
size_t request_kind_body_bytes(const struct http_request *request);
/* content is that start of the body, and request->body says whether more follows. */
enum request_kind request_kind_of(const struct http_request *request, const struct buf *content);
/* Whether a header could make a server take another method or path. */
bool request_kind_has_override(const struct strlist *headers);

/* Whether a GraphQL document is one query, with any number of fragments. */
bool graphql_is_query(const char *document);
