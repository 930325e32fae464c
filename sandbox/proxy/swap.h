/* Finds decoys in a request's headers, and puts the real values in their place. No I/O. */
#pragma once

#include "sandbox/proxy/echo.h"

/* Whether a header's value holds the decoy, as it is or within a Basic login. */
bool swap_finds(const struct strlist *headers, const char *decoy);
/* Whether the value is the decoy after a short scheme, or in a login after a short name. */
bool swap_is_only(const char *value, const char *decoy);

struct swap {
	const char *decoy, *real;
	const char *user; /* NULL, or the one that a Basic login with this password must name */
};

/* Adds to echo the logins that this makes. Fails if a header cannot hold a real value. */
MUST_CHECK int swap_headers(struct strlist *headers, const struct swap *swaps, size_t count,
			    struct echo *echo, struct error *err);
