/* Percent-encoding, for one segment of a URL's path or one name or value of its query. */
#pragma once

#include "policy/base/buf.h"

/* Appends text with all but letters, digits, "-" and "_" encoded, so ".." stays a name. */
void url_encode(struct buf *out, const char *text);
/* A heap string; NULL if an escape is ill-formed, or the result holds a NUL or is not UTF-8. */
MUST_CHECK char *url_decode(const char *bytes, size_t len);
