/* Each subject's reviews per minute, in one process. A minute's worth may come at once. */
#include "reviewer/http/server.h"

enum { MINUTE_US = 60000000 };

int64_t rate_limit_take(struct map *rates, const char *tenant, const char *subject,
			int64_t per_minute, int64_t now_us)
{
	char *key = mem_printf("%s\n%s", tenant, subject);
	/* A leaky bucket, kept as the time at which it will be empty. */
	int64_t *empty_at = map_get_or_add(rates, key, sizeof(*empty_at));

	free(key);
	int64_t later = (*empty_at > now_us ? *empty_at : now_us) + MINUTE_US / per_minute;
	if (later - now_us > MINUTE_US)
		return (later - now_us - MINUTE_US) / 1000 + 1;
	*empty_at = later;
	return 0;
}
