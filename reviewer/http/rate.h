/* A limit on reviews per minute for each subject, in one process. A minute's worth may come at
 * once. */
#pragma once

#include "policy/base/map.h"

/* Zeroed is ready. It grows with the subjects that hold a token, and no further. */
struct rates {
	struct map subjects;
};

void rates_release(struct rates *rates);
/* Returns 0 and counts one review, or returns the milliseconds until one is due. */
int64_t rates_take(struct rates *rates, const char *tenant, const char *subject, int64_t per_minute,
		   int64_t now_us);
