#include "reviewer/http/routes.h"

static const int64_t bounds_us[METRICS_BUCKETS] = {
	1000,   2500,    5000,    10000,   25000,    100000,   250000,
	500000, 1000000, 2500000, 5000000, 15000000, 60000000, 600000000,
};

void metrics_count_verdict(struct metrics *metrics, const struct verdict *verdict,
			   int64_t latency_us)
{
	struct histogram *latency = &metrics->latency[verdict->decider];
	size_t bucket = 0;

	metrics->verdicts[verdict->decider][verdict->status][verdict->outcome]++;
	if (verdict->status == STATUS_PENDING)
		return;
	while (bucket < METRICS_BUCKETS && latency_us > bounds_us[bucket])
		bucket++;
	latency->counts[bucket]++;
	latency->sum_us += latency_us;
	metrics->retries += verdict->attempts > 1 ? verdict->attempts - 1 : 0;
	metrics->interrupts += verdict->interrupt && verdict->decider != DECIDER_WINDOW;
	metrics->usage.input_tokens += verdict->usage.input_tokens;
	metrics->usage.cached_tokens += verdict->usage.cached_tokens;
	metrics->usage.output_tokens += verdict->usage.output_tokens;
}

static void declare(struct buf *out, const char *name, const char *type, const char *help)
{
	buf_printf(out, "# HELP approvd_%s %s\n# TYPE approvd_%s %s\n", name, help, name, type);
}

static void render_decider(const struct metrics *metrics, size_t decider, struct buf *out)
{
	for (size_t status = 0; status < COUNT_OF(verdict_status_names); status++) {
		for (size_t outcome = 0; outcome < COUNT_OF(verdict_outcome_names); outcome++) {
			int64_t count = metrics->verdicts[decider][status][outcome];

			/* An alert on the rate of failures needs that series from the start. */
			if (count == 0 && decider + status + outcome > 0)
				continue;
			buf_printf(out,
				   "approvd_verdicts_total{decider=\"%s\",status=\"%s\","
				   "outcome=\"%s\"} %" PRId64 "\n",
				   verdict_decider_names[decider], verdict_status_names[status],
				   verdict_outcome_names[outcome], count);
		}
	}
}

static void render_histogram(const struct histogram *latency, const char *decider, struct buf *out)
{
	int64_t total = 0;

	for (size_t i = 0; i <= METRICS_BUCKETS; i++) {
		char bound[16] = "+Inf";

		if (i < METRICS_BUCKETS)
			snprintf(bound, sizeof(bound), "%g", (double)bounds_us[i] / 1e6);
		total += latency->counts[i];
		buf_printf(out,
			   "approvd_review_seconds_bucket{decider=\"%s\",le=\"%s\"} %" PRId64 "\n",
			   decider, bound, total);
	}
	buf_printf(out, "approvd_review_seconds_sum{decider=\"%s\"} %.6f\n", decider,
		   (double)latency->sum_us / 1e6);
	buf_printf(out, "approvd_review_seconds_count{decider=\"%s\"} %" PRId64 "\n", decider,
		   total);
}

static void render_plain(const struct server *server, struct buf *out)
{
	const struct metrics *metrics = &server->metrics;
	const struct engine_load load = engine_load(&server->engine);
	const struct {
		const char *name, *type, *help;
		int64_t value;
	} rows[] = {
		{ "model_retries_total", "counter", "Model calls after a review's first.",
		  metrics->retries },
		{ "input_tokens_total", "counter", "Tokens sent to models.",
		  metrics->usage.input_tokens },
		{ "cached_tokens_total", "counter", "Input tokens that were cached.",
		  metrics->usage.cached_tokens },
		{ "output_tokens_total", "counter", "Tokens that models wrote.",
		  metrics->usage.output_tokens },
		{ "windows_tripped_total", "counter", "Turns ended by a rejection window.",
		  metrics->interrupts },
		{ "webhook_failures_total", "counter", "Events that were not delivered.",
		  metrics->webhook_failures },
		{ "reviews_active", "gauge", "Reviews at a model.", (int64_t)load.active },
		{ "reviews_queued", "gauge", "Reviews waiting for a model.", (int64_t)load.queued },
		{ "requests_open", "gauge", "Requests under way.",
		  (int64_t)server->listener.busy - 1 },
		{ "store_up", "gauge", "Whether the store takes writes.", server->engine.store_ok },
		{ "policies_broken", "gauge", "Tenants whose files failed to load.",
		  (int64_t)server->tenants.broken },
	};

	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		declare(out, rows[i].name, rows[i].type, rows[i].help);
		buf_printf(out, "approvd_%s %" PRId64 "\n", rows[i].name, rows[i].value);
	}
}

void metrics_serve(struct api_call *call)
{
	const struct metrics *metrics = &call->server->metrics;
	struct buf text = BUF_INIT, *out = &text;

	declare(out, "verdicts_total", "counter", "Verdicts made.");
	for (size_t i = 0; i < COUNT_OF(verdict_decider_names); i++)
		render_decider(metrics, i, out);
	declare(out, "review_seconds", "histogram", "Time from a record to its final verdict.");
	for (size_t i = 0; i < COUNT_OF(verdict_decider_names); i++)
		render_histogram(&metrics->latency[i], verdict_decider_names[i], out);
	declare(out, "http_responses_total", "counter", "Replies by status code.");
	for (size_t i = 0; i < METRICS_STATUS_LIMIT; i++)
		if (metrics->responses[i])
			buf_printf(out, "approvd_http_responses_total{code=\"%zu\"} %" PRId64 "\n",
				   i, metrics->responses[i]);
	render_plain(call->server, out);
	http_exchange_reply(call->exchange, 200, "text/plain; version=0.0.4; charset=utf-8",
			    text.data, text.len);
	buf_release(&text);
}
