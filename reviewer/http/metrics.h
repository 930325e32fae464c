/* What Prometheus scrapes. No label names a tenant or a subject, since anyone may read it. */
#pragma once

#include "policy/verdict.h"

enum { METRICS_BUCKETS = 14, METRICS_STATUS_LIMIT = 600 };

struct histogram {
	int64_t counts[METRICS_BUCKETS + 1];
	int64_t sum_us;
};

/* Zeroed is ready. */
struct metrics {
	int64_t verdicts[COUNT_OF(verdict_decider_names)][COUNT_OF(verdict_status_names)]
			[COUNT_OF(verdict_outcome_names)];
	struct histogram latency[COUNT_OF(verdict_decider_names)];
	int64_t responses[METRICS_STATUS_LIMIT];
	struct usage usage;
	int64_t retries;
	int64_t interrupts;
	int64_t webhook_failures;
};

void metrics_count_verdict(struct metrics *metrics, const struct verdict *verdict,
			   int64_t latency_us);
