/* The bytes of the bodies of all requests under way, of which no one sender may hold them all. */
#pragma once

#include "policy/base/map.h"

enum { HOLDINGS_MAX_BYTES = 256 << 20, HOLDINGS_SENDER_MAX_BYTES = 64 << 20 };

/* Zeroed is ready. It grows with the senders that hold a token, and no further. */
struct holdings {
	size_t total;
	struct map senders;
};

void holdings_release(struct holdings *holdings);
/* Returns whether there was room. A sender of NULL is bound by the total alone. */
MUST_CHECK bool holdings_add(struct holdings *holdings, const char *sender, size_t len);
void holdings_remove(struct holdings *holdings, const char *sender, size_t len);
