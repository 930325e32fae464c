#include "reviewer/http/status.h"

void status_live(struct api_call *call)
{
	http_exchange_reply_json(call->exchange, 200,
				 json_pack("{ss ss}", "status", "ok", "version", APPROVD_VERSION));
}

void status_ready(struct api_call *call)
{
	const struct service *service = call->service;

	if (service->draining)
		http_exchange_retry_later(call->exchange, 503, 1, "the server is shutting down");
	else if (service->engine && !engine_load(service->engine).store_ok)
		http_exchange_retry_later(call->exchange, 503, 1, "the store takes no writes");
	else
		status_live(call);
}

void status_metrics(struct api_call *call)
{
	const struct service *service = call->service;
	struct metrics_gauges gauges = { .requests = listener_busy(service->listener) - 1 };
	struct buf text = BUF_INIT;

	if (service->engine) {
		gauges.load = engine_load(service->engine);
		gauges.broken_policies = tenants_broken(service->tenants);
	}
	metrics_render(&service->metrics, &gauges, &text);
	http_exchange_reply(call->exchange, 200, METRICS_CONTENT_TYPE, text.data, text.len);
	buf_release(&text);
}

void status_asset(struct api_call *call)
{
	const struct asset *asset = call->detail;

	http_exchange_reply(call->exchange, 200, asset->content_type, asset->text,
			    strlen(asset->text));
	http_exchange_add_header(
		call->exchange, "Content-Security-Policy",
		"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
		"connect-src 'self'; base-uri 'none'; form-action 'none'; "
		"frame-ancestors 'none'");
	http_exchange_add_header(call->exchange, "Referrer-Policy", "no-referrer");
}
