/* Each subject's reviews per minute, in one process. A minute's worth may come at once. */
#pragma once

#include "policy/base/map.h"

/* Zeroed is ready. It grows with the subjects that hold a token, and no further. */
struct rate_limit {
	struct map subjects;
};

void rate_limit_release(struct rate_limit *rates);
/* Returns 0 and counts one review, or returns the milliseconds until one is due. */
int64_t rate_limit_take(struct rate_limit *rates, const char *tenant, const char *subject,
			int64_t per_minute, int64_t now_us);
