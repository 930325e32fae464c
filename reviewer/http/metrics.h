/* What Prometheus scrapes. No label names a tenant or a subject, since anyone may read it. */
#pragma once

#include "reviewer/engine/engine.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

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

/* The state of the moment. */
struct metrics_gauges {
	struct engine_load load;
	size_t requests;
	size_t broken_policies;
};

void metrics_count_verdict(struct metrics *metrics, const struct verdict *verdict,
			   int64_t latency_us);
void metrics_count_response(struct metrics *metrics, unsigned status);
void metrics_render(const struct metrics *metrics, const struct metrics_gauges *gauges,
		    struct buf *out);
