/*
 * Tells a tenant's webhook when a review waits for a person or a rejection window trips. The body
 * has a "text" that Slack shows. Delivery is best effort, and no review waits for it.
 */
#include "reviewer/http/server.h"

enum { TRY_MS = 10000, PATIENCE_MS = 60000, MAX_UNDER_WAY = 1024, SUMMARY_MAX_BYTES = 2000 };

static const char *secret_of(const struct config *config)
{
	const char *name = config->server.webhook_secret_env;
	const char *secret = name ? getenv(name) : NULL;

	return secret && *secret ? secret : NULL;
}

int webhook_check(const struct config *config, struct error *err)
{
	const struct config_server *server = &config->server;

	if (!server->webhook_url)
		return 0;
	if (transport_check_url(server->webhook_url, config->allow_plain_http, err) < 0)
		return error_wrap(err, "server.webhook_url");
	if (server->webhook_secret_env && !secret_of(config))
		return error_set(err, "server.webhook_secret_env: %s is not set",
				 server->webhook_secret_env);
	return 0;
}

/* As a code span on one line, so that an agent's text can mention nobody and link to nothing. */
static void add_inert(struct buf *out, const char *text)
{
	struct buf line = BUF_INIT;

	text_escape(&line, text);
	buf_add_char(out, '`');
	for (const char *c = buf_text(&line); *c; c++) {
		if (*c == '&' || *c == '<' || *c == '>')
			buf_add_text(out, *c == '&' ? "&amp;" : *c == '<' ? "&lt;" : "&gt;");
		else if (*c == '`')
			buf_add_text(out, "\\x60");
		else
			buf_add_char(out, *c);
	}
	buf_add_char(out, '`');
	buf_release(&line);
}

static void add_body(struct buf *body, const struct config *config,
		     const struct stored_review *stored)
{
	struct buf summary = BUF_INIT, text = BUF_INIT;
	json_t *json = json_object();

	action_describe(&stored->record.action, &summary);
	if (summary.len > SUMMARY_MAX_BYTES) {
		buf_set_len(&summary, text_cut(summary.data, summary.len, SUMMARY_MAX_BYTES));
		buf_add_text(&summary, " [cut short: read the whole action before approving]");
	}
	add_inert(&text, stored->key.subject);
	buf_add_text(&text, stored->verdict.interrupt ? " was stopped after too many denials: "
						      : " is waiting for approval: ");
	add_inert(&text, buf_text(&summary));
	buf_add_text(&text, "\nReason: ");
	add_inert(&text, stored->verdict.reason);
	buf_add_text(&text, "\nReview: ");
	add_inert(&text, stored->verdict.id);
	if (config->server.public_url)
		buf_printf(&text, " at %s", config->server.public_url);

	jsonx_set_text(json, "event",
		       stored->verdict.interrupt ? "window.tripped" : "review.waiting");
	jsonx_set_text(json, "text", text.data);
	jsonx_set_text(json, "tenant", stored->key.tenant);
	jsonx_set_text(json, "subject", stored->key.subject);
	jsonx_set_text(json, "thread", stored->record.thread);
	jsonx_set_text(json, "summary", buf_text(&summary));
	json_object_set_new(json, "verdict", verdict_to_json(&stored->verdict));
	jsonx_dump(body, json);
	json_decref(json);
	buf_release(&summary);
	buf_release(&text);
}

/* The time is signed too, so that a receiver can refuse a replay. */
static char *signature_header(const char *secret, const struct buf *body)
{
	int64_t now = clock_wall_ms() / 1000;
	char *text = mem_printf("%" PRId64 ".%s", now, body->data), hex[HASH_HEX_SIZE];

	hash_hmac(secret, strlen(secret), text, strlen(text), hex);
	free(text);
	return mem_printf("Approvd-Signature: t=%" PRId64 ",v1=%s", now, hex);
}

static void count_failure(struct server *server, const char *why)
{
	server->metrics.webhook_failures++;
	log_event("warning", "webhook_failed", "error", why, NULL);
}

static void on_reply(void *server, const struct transport_reply *reply)
{
	char status[32];

	snprintf(status, sizeof(status), "status %d", reply->status);
	if (reply->status / 100 != 2)
		count_failure(server, reply->status ? status : reply->failure);
}

static bool is_reported(const struct stored_review *stored)
{
	const struct verdict *verdict = &stored->verdict;

	if (stored->record.shadow)
		return false;
	if (verdict->status == STATUS_PENDING)
		return verdict->decider == DECIDER_HUMAN;
	return verdict->interrupt && verdict->decider != DECIDER_WINDOW;
}

void webhook_notify(struct server *server, const struct stored_review *stored)
{
	const struct config *config = tenants_config(&server->tenants, stored->key.tenant);
	struct strlist headers = STRLIST_INIT;
	struct buf body = BUF_INIT;
	const struct transport_request request = {
		.url = config ? config->server.webhook_url : NULL,
		.headers = &headers,
		.body = &body,
		.timeout_ms = TRY_MS,
		.retry_for_ms = PATIENCE_MS,
	};

	if (!request.url || !is_reported(stored))
		return;
	if (server->outgoing.under_way >= MAX_UNDER_WAY) {
		count_failure(server, "too many are under way");
		return;
	}
	add_body(&body, config, stored);
	if (secret_of(config))
		strlist_take(&headers, signature_header(secret_of(config), &body));
	transport_start(&server->outgoing, &request, on_reply, server);
	strlist_release(&headers);
	buf_release(&body);
}
