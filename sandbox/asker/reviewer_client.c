#include "sandbox/asker/reviewer_client.h"

#include "policy/base/backoff.h"
#include "policy/base/url.h"
#include "policy/entry.h"

enum {
	WAIT_SECONDS = 25, /* below what load balancers take for an idle connection */
	SLACK_MS = 15000,  /* beyond the reviewer's own deadlines */
	PAUSE_MS = 50,
	REPLY_MAX_BYTES = 64 << 20,
	BATCH_BYTES = 1 << 20,
};

struct reviewer_request {
	const char *path;
	const char *name; /* or NULL; it follows the path, encoded, and the suffix follows it */
	const char *suffix;
	struct buf body; /* with one it is a POST */
	bool async;
	int cancel;      /* -1, or a descriptor that ends the wait by becoming readable */
	int64_t wait_ms; /* how long it may take beyond one review by the model */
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

	/* A refusal can come before the request is through, so a read follows a failed send. */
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

/* Returns the status; 0 when the reviewer went away before its reply was whole; or -1. */
static long try_once(const struct reviewer_client *client, const struct reviewer_request *request,
		     const struct buf *bytes, json_t **json, struct error *err)
{
	int64_t timeout = client->limit_ms ? client->limit_ms
					   : client->timeout_ms + request->wait_ms + SLACK_MS;
	int fd = client->connect(client->arg, err);
	struct buf reply = BUF_INIT;

	if (fd < 0)
		return -1;
	long status = send_and_receive(fd, bytes, request->cancel, clock_steady_ms() + timeout,
				       &reply, err);
	const char *body = strstr(buf_text(&reply), "\r\n\r\n");
	if (status == 0 && body && text_starts(reply.data, "HTTP/1.1 "))
		*json = jsonx_parse_strict(body, reply.len - (size_t)(body - reply.data));
	if (*json)
		status = strtol(reply.data + strlen("HTTP/1.1 "), NULL, 10);
	close(fd);
	buf_release(&reply);
	return status;
}

/*
 * Returns the body of a successful reply, and releases the request's body. If the reviewer goes
 * away the request goes to a new one, which is safe since records and entries carry ids.
 */
static json_t *send_request(struct reviewer_request *request, const struct reviewer_client *client,
			    struct error *err)
{
	struct buf bytes = BUF_INIT;
	json_t *json = NULL;
	long status = 0;

	buf_printf(&bytes, "%s %s", request->body.len ? "POST" : "GET", request->path);
	if (request->name) {
		url_encode(&bytes, request->name);
		buf_add_text(&bytes, request->suffix);
	}
	buf_printf(&bytes,
		   " HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n%s"
		   "Content-Length: %zu\r\n\r\n",
		   request->async ? "Prefer: respond-async\r\n" : "", request->body.len);
	buf_add(&bytes, buf_text(&request->body), request->body.len);
	buf_release(&request->body);
	for (int tries = 1;; tries++) {
		int64_t pause = backoff_pause(&backoff, tries, 0, INT64_MAX);

		status = try_once(client, request, &bytes, &json, err);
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

static int fetch_verdict(struct reviewer_client *client, struct reviewer_request *request,
			 struct verdict *verdict, struct error *err)
{
	json_t *json = send_request(request, client, err);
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
	struct reviewer_request request = { .path = "/healthz", .cancel = -1 };
	json_t *json = send_request(&request, client, err);
	int rc = json ? 0 : -1;

	json_decref(json);
	return rc;
}

void reviewer_client_review(struct reviewer_client *client, json_t *record, bool async, int cancel,
			    struct verdict *verdict)
{
	struct reviewer_request request = { .path = "/v1/reviews",
					    .async = async,
					    .cancel = cancel };
	const char *id = identify(record), *ask = jsonx_get_text(record, "ask");

	if (!async && ask && text_ends(ask, "person"))
		request.wait_ms = client->person_timeout_ms;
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
	char query[32];
	struct reviewer_request request = { "/v1/reviews/", id, query, .cancel = cancel };

	seconds = seconds > WAIT_SECONDS ? WAIT_SECONDS : seconds;
	request.wait_ms = 1000 * (int64_t)seconds;
	snprintf(query, sizeof(query), "?wait=%d", seconds);
	settle(client, &request, id, verdict);
}

int reviewer_client_get_question(struct reviewer_client *client, const char *id,
				 struct strlist *lines, struct error *err)
{
	struct reviewer_request request = { "/v1/reviews/", id, "/question", .cancel = -1 };
	json_t *json = send_request(&request, client, err);
	int rc = json ? 0 : -1;

	jsonx_add_texts(lines, json_object_get(json, "lines"));
	json_decref(json);
	return rc;
}

int reviewer_client_answer(struct reviewer_client *client, const char *id, bool approve,
			   struct verdict *verdict, struct error *err)
{
	struct reviewer_request request = { "/v1/reviews/", id, approve ? "/approve" : "/deny",
					    .cancel = -1 };

	buf_add_text(&request.body, "{\"expect\":\"pending\"}");
	return fetch_verdict(client, &request, verdict, err);
}

json_t *reviewer_client_get_rules(struct reviewer_client *client, const char *known, int cancel,
				  struct error *err)
{
	struct reviewer_request request = { "/v1/rules?known=", known, "", .cancel = cancel };

	return send_request(&request, client, err);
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
		struct reviewer_request request = { "/v1/threads/", thread, "/entries",
						    .cancel = -1 };

		add_batch(&request.body, entries, &next);
		json_t *json = send_request(&request, client, err);
		if (!json)
			return -1;
		json_decref(json);
	}
	return 0;
}
