#include "sandbox/supervisor/reviewer_client.h"

#include "policy/base/backoff.h"
#include "policy/base/url.h"
#include "policy/entry.h"
#include "sandbox/supervisor/local_reviewer.h"

struct reviewer_request {
	const char *method;
	struct buf target;
	struct buf body;
	bool async;
	int cancel;      /* -1, or a descriptor that ends the wait by becoming readable */
	int64_t wait_ms; /* how long it may take beyond one review by the model */
};

enum {
	SLACK_MS = 15000, /* beyond the reviewer's own deadlines */
	REPLY_MAX_BYTES = 1 << 20,
};

/* The next try starts a new reviewer, so there is seldom anything to wait for. */
static const struct backoff backoff = {
	.max_tries = 4, .first_retry_at_once = true, .first_ms = 50, .max_ms = 50
};

static int await(int fd, short events, int cancel, int64_t deadline_ms, struct error *err)
{
	struct pollfd fds[] = { { fd, events, 0 }, { cancel, POLLIN, 0 } };

	for (int64_t left; (left = deadline_ms - clock_steady_ms()) > 0;) {
		if (poll(fds, COUNT_OF(fds), left > 1000 ? 1000 : (int)left) <= 0)
			continue;
		return fds[1].revents ? error_set(err, "the wait was cancelled") : 0;
	}
	return error_set(err, "the local reviewer did not answer in time");
}

/* Leaves in reply whatever came before the connection ended, which may be nothing. */
static int send_and_receive(int fd, const struct buf *bytes, int cancel, int64_t deadline_ms,
			    struct buf *reply, struct error *err)
{
	enum { CHUNK = 4096 };
	ssize_t done = 1;

	/* A refusal can come before the request is through, so a failed send is followed by a read.
	 */
	for (size_t sent = 0; sent < bytes->len && (done > 0 || errno == EAGAIN);) {
		if (await(fd, POLLOUT, cancel, deadline_ms, err) < 0)
			return -1;
		done = send(fd, bytes->data + sent, bytes->len - sent, MSG_NOSIGNAL | MSG_DONTWAIT);
		sent += done > 0 ? (size_t)done : 0;
	}
	while (reply->len < REPLY_MAX_BYTES) {
		if (await(fd, POLLIN, cancel, deadline_ms, err) < 0)
			return -1;
		done = recv(fd, buf_reserve(reply, CHUNK), CHUNK, MSG_DONTWAIT);
		buf_set_len(reply, reply->len + (done > 0 ? (size_t)done : 0));
		if (done <= 0)
			break;
	}
	return 0;
}

/* Returns the status, or 0 when the reply is not whole. */
static long parse_reply(const struct buf *reply, json_t **json)
{
	const char *body = strstr(buf_text(reply), "\r\n\r\n");

	if (!body || !text_starts(reply->data, "HTTP/1.1 "))
		return 0;
	*json = jsonx_parse(body, reply->len - (size_t)(body - reply->data), ERROR_IGNORED);
	return *json ? strtol(reply->data + strlen("HTTP/1.1 "), NULL, 10) : 0;
}

/* Returns the status, 0 when the reviewer went away, or -1. */
static long try_once(const struct local_reviewer *reviewer, const struct reviewer_request *request,
		     const struct buf *bytes, json_t **json, struct error *err)
{
	int64_t timeout = reviewer->config->review.timeout_ms + request->wait_ms + SLACK_MS;
	int fd = local_reviewer_connect(reviewer, err);
	struct buf reply = BUF_INIT;
	long status = -1;

	if (fd < 0)
		return -1;
	if (send_and_receive(fd, bytes, request->cancel, clock_steady_ms() + timeout, &reply,
			     err) == 0)
		status = parse_reply(&reply, json);
	close(fd);
	buf_release(&reply);
	return status;
}

/*
 * Returns the body of a successful reply, and releases the request's buffers. If the reviewer goes
 * away the request goes to a new one, which is safe since records and entries carry ids.
 */
static json_t *send_request(struct reviewer_request *request, const struct local_reviewer *reviewer,
			    struct error *err)
{
	struct buf bytes = BUF_INIT;
	json_t *json = NULL;
	long status = 0;

	buf_printf(&bytes,
		   "%s %s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n%s"
		   "Content-Length: %zu\r\n\r\n",
		   request->method, request->target.data,
		   request->async ? "Prefer: respond-async\r\n" : "", request->body.len);
	buf_add(&bytes, buf_text(&request->body), request->body.len);
	buf_release(&request->target);
	buf_release(&request->body);
	for (int tries = 1;; tries++) {
		int64_t pause = backoff_pause(&backoff, tries, 0, INT64_MAX);

		status = try_once(reviewer, request, &bytes, &json, err);
		if ((status != 0 && status != 503) || pause < 0)
			break;
		json_decref(json);
		json = NULL;
		poll(NULL, 0, (int)pause);
	}
	buf_release(&bytes);
	if (status == 200 || status == 202)
		return json;
	if (jsonx_get_text(json, "detail"))
		error_fill(err, 0, "%s", jsonx_get_text(json, "detail"));
	else if (status >= 0)
		error_fill(err, 0, "the local reviewer keeps ending without an answer");
	json_decref(json);
	return NULL;
}

enum {
	PAUSE_MS = 50,
	WAIT_SECONDS = 25, /* below what load balancers take for an idle connection */
	BATCH_BYTES = 1 << 20,
};

struct reviewer_client {
	struct local_reviewer reviewer;
};

struct reviewer_client *reviewer_client_new(const struct config *config,
					    const struct config_source *source, const char *agent,
					    const struct plan *plan)
{
	struct reviewer_client *client = mem_alloc(sizeof(*client));

	local_reviewer_init(&client->reviewer, config, source, agent, plan);
	return client;
}

void reviewer_client_free(struct reviewer_client *client)
{
	if (client)
		local_reviewer_release(&client->reviewer);
	free(client);
}

static void set_target(struct reviewer_request *request, const char *before, const char *name,
		       const char *after)
{
	buf_add_text(&request->target, before);
	url_encode(&request->target, name);
	buf_add_text(&request->target, after);
}

static int fetch_verdict(struct reviewer_client *client, struct reviewer_request *request,
			 struct verdict *verdict, struct error *err)
{
	json_t *json = send_request(request, &client->reviewer, err);
	int rc = json ? verdict_from_json(verdict, json, err) : -1;

	json_decref(json);
	return rc;
}

static void settle(struct reviewer_client *client, struct reviewer_request *request, const char *id,
		   struct verdict *verdict)
{
	struct verdict failed = { 0 };
	struct error err;

	text_copy(failed.id, sizeof(failed.id), id);
	if (fetch_verdict(client, request, verdict, &err) < 0)
		verdict_fail(&failed, "%s", err.text);
	else if (!text_is(verdict->id, failed.id))
		verdict_fail(&failed, "the reply is for another review");
	else
		return;
	*verdict = failed;
}

static const char *identify(json_t *object)
{
	char id[VERDICT_ID_SIZE];

	if (!jsonx_get_text(object, "id")) {
		verdict_make_id(id);
		jsonx_set_text(object, "id", id);
	}
	return jsonx_get_text(object, "id");
}

int reviewer_client_start(struct reviewer_client *client, struct error *err)
{
	struct reviewer_request request = { .method = "GET", .cancel = -1 };

	buf_add_text(&request.target, "/healthz");
	json_t *json = send_request(&request, &client->reviewer, err);
	int rc = json ? 0 : -1;
	json_decref(json);
	return rc;
}

void reviewer_client_review(struct reviewer_client *client, json_t *record, bool async, int cancel,
			    struct verdict *verdict)
{
	struct reviewer_request request = { .method = "POST", .async = async, .cancel = cancel };
	const char *id = identify(record), *ask = jsonx_get_text(record, "ask");

	if (!async && ask && text_ends(ask, "person"))
		request.wait_ms = client->reviewer.config->review.person_timeout_ms;
	buf_add_text(&request.target, "/v1/reviews");
	jsonx_dump(&request.body, record);
	settle(client, &request, id, verdict);
	for (int polls = 0; !async && verdict->status == STATUS_PENDING; polls++) {
		if (polls > 0)
			poll(NULL, 0, PAUSE_MS);
		reviewer_client_wait(client, id, WAIT_SECONDS, cancel, verdict);
	}
}

void reviewer_client_wait(struct reviewer_client *client, const char *id, int seconds, int cancel,
			  struct verdict *verdict)
{
	struct reviewer_request request = { .method = "GET", .cancel = cancel };

	seconds = seconds > WAIT_SECONDS ? WAIT_SECONDS : seconds;
	request.wait_ms = 1000 * (int64_t)seconds;
	set_target(&request, "/v1/reviews/", id, "?wait=");
	buf_printf(&request.target, "%d", seconds);
	settle(client, &request, id, verdict);
}

int reviewer_client_answer(struct reviewer_client *client, const char *id, bool approve,
			   struct verdict *verdict, struct error *err)
{
	struct reviewer_request request = { .method = "POST", .cancel = -1 };

	set_target(&request, "/v1/reviews/", id, approve ? "/approve" : "/deny");
	buf_add_text(&request.body, "{\"expect\":\"pending\"}");
	return fetch_verdict(client, &request, verdict, err);
}

/* Adds entries from *next on, for as long as they fit one request, and at least one. */
static void add_batch(struct buf *body, json_t *entries, size_t *next)
{
	buf_add_text(body, "{\"entries\":[");
	for (size_t count = 0; *next < json_array_size(entries) && count < ENTRY_MAX_COUNT;
	     count++, ++*next) {
		json_t *entry = json_array_get(entries, *next);
		size_t before = body->len;

		identify(entry);
		buf_add_text(body, count ? "," : "");
		jsonx_dump(body, entry);
		if (count && body->len > BATCH_BYTES) {
			buf_set_len(body, before);
			break;
		}
	}
	buf_add_text(body, "]}");
}

int reviewer_client_add_entries(struct reviewer_client *client, const char *thread, json_t *entries,
				struct error *err)
{
	for (size_t next = 0; next < json_array_size(entries);) {
		struct reviewer_request request = { .method = "POST", .cancel = -1 };

		set_target(&request, "/v1/threads/", thread, "/entries");
		add_batch(&request.body, entries, &next);
		json_t *json = send_request(&request, &client->reviewer, err);
		if (!json)
			return -1;
		json_decref(json);
	}
	return 0;
}
