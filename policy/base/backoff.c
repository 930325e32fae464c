#include "policy/base/backoff.h"

int64_t backoff_pause(const struct backoff *backoff, int tries, int64_t retry_after_ms,
		      int64_t left_ms)
{
	if (tries >= backoff->max_tries)
		return -1;
	int64_t step =
		tries == 1 && backoff->first_retry_at_once ? 0 : backoff->first_ms << (tries - 1);
	if (backoff->max_ms && step > backoff->max_ms)
		step = backoff->max_ms;
	int64_t pause = step > retry_after_ms ? step : retry_after_ms;
	int64_t jitter =
		(backoff->jitters_retry_after ? pause : step) * backoff->jitter_percent / 100;
	pause += arc4random_uniform((uint32_t)jitter + 1);
	return pause < left_ms ? pause : -1;
}
