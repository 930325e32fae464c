/*
 * Host names and the patterns that match them: "example.com", "*.example.com" (subdomains only),
 * "**.example.com" (the name too), "?" for one character and a lone "*". Safe from any thread.
 */
#pragma once

#include "policy/base/error.h"
#include "policy/base/strlist.h"

enum { DOMAIN_MAX_BYTES = 253, DOMAIN_SIZE = DOMAIN_MAX_BYTES + 1 };

/*
 * Writes the one spelling of a host: lower case, no final dot, no brackets, and an IP address in
 * its usual form however it was written ("0x7f.1" is "127.0.0.1"). Fails on what is no host.
 */
MUST_CHECK int domain_normalize(const char *host, char normal[DOMAIN_SIZE], struct error *err);
/* The same for a pattern. */
MUST_CHECK int domain_normalize_pattern(const char *pattern, char normal[DOMAIN_SIZE],
					struct error *err);
/* The first of the normalised patterns that matches, or NULL. What is no host matches none. */
const char *domain_find(const struct strlist *patterns, const char *host);
