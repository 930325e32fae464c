/* Whether to try again after a failure, and how soon. Safe from any thread. */
#pragma once

struct backoff {
	int max_tries;
	bool first_retry_at_once;
	int64_t first_ms;         /* each later pause is twice the one before */
	int64_t max_ms;           /* 0 is no limit */
	int jitter_percent;       /* up to this share of a pause is added at random */
	bool jitters_retry_after; /* also of a pause that the server asked for */
};

/*
 * The pause after so many tries, from 1, which is at least retry_after_ms. -1 if the tries are
 * spent, or the pause would take all of left_ms.
 */
int64_t backoff_pause(const struct backoff *backoff, int tries, int64_t retry_after_ms,
		      int64_t left_ms);
