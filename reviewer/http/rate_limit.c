#include "reviewer/http/rate_limit.h"

#include "policy/base/mem.h"

enum { MINUTE_US = 60000000 };

void rate_limit_release(struct rate_limit *rates)
{
	map_release(&rates->subjects, free);
}

int64_t rate_limit_take(struct rate_limit *rates, const char *tenant, const char *subject,
			int64_t per_minute, int64_t now_us)
{
	char *key = mem_printf("%s\n%s", tenant, subject);
	/* The moment by which all that the subject has taken would have been earned. */
	int64_t *paid_off = map_get(&rates->subjects, key);
	int64_t later;

	if (!paid_off) {
		paid_off = mem_alloc(sizeof(*paid_off));
		map_put(&rates->subjects, key, paid_off);
	}
	free(key);
	later = (*paid_off > now_us ? *paid_off : now_us) + MINUTE_US / per_minute;
	if (later - now_us > MINUTE_US)
		return (later - now_us - MINUTE_US) / 1000 + 1;
	*paid_off = later;
	return 0;
}
