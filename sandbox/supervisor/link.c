#include "sandbox/supervisor/link.h"

#include "policy/base/clock.h"
#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "policy/base/url.h"
#include "policy/entry.h"
#include "sandbox/supervisor/reviewer.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
	MAX_TRIES = 4,
	PAUSE_MS = 50,
	SLACK_MS = 15000,  /* beyond the reviewer's own deadlines */
	WAIT_SECONDS = 25, /* below what load balancers take for an idle connection */
	REPLY_MAX_BYTES = 1 << 20,
	BATCH_BYTES = 1 << 20,
};

struct link {
	struct reviewer reviewer;
};

struct message {
	const char *method;
	struct buf target;
	struct buf body;
	bool async;
	int cancel;
	int64_t wait_ms; /* how long it may take beyond one review by the model */
};

struct link *link_new(const struct config *config, const struct config_source *source,
		      const char *agent, const struct plan *plan)
{
	struct link *link = mem_alloc(sizeof(*link));

	reviewer_init(&link->reviewer, config, source, agent, plan);
	return link;
}

void link_free(struct link *link)
{
	if (link)
		reviewer_release(&link->reviewer);
	free(link);
}

static void aim(struct message *message, const char *before, const char *name, const char *after)
{
	buf_add_text(&message->target, before);
	url_encode(&message->target, name);
	buf_add_text(&message->target, after);
}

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
static int converse(int fd, const struct buf *request, int cancel, int64_t deadline_ms,
		    struct buf *reply, struct error *err)
{
	enum { CHUNK = 4096 };
	ssize_t done = 1;

	/* A refusal can come before the request is through, so a failed send is followed by a read.
	 */
	for (size_t sent = 0; sent < request->len && (done > 0 || errno == EAGAIN);) {
		if (await(fd, POLLOUT, cancel, deadline_ms, err) < 0)
			return -1;
		done = send(fd, request->data + sent, request->len - sent,
			    MSG_NOSIGNAL | MSG_DONTWAIT);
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
	struct error ignored;

	if (!body || !text_starts(reply->data, "HTTP/1.1 "))
		return 0;
	*json = doc_parse(body, reply->len - (size_t)(body - reply->data), &ignored);
	return *json ? strtol(reply->data + strlen("HTTP/1.1 "), NULL, 10) : 0;
}

/* Returns the status, 0 when the reviewer went away, or -1. */
static long try_once(struct link *link, const struct message *message, const struct buf *request,
		     json_t **json, struct error *err)
{
	int64_t patience = link->reviewer.config->review.timeout_ms + message->wait_ms + SLACK_MS;
	int fd = reviewer_connect(&link->reviewer, err);
	struct buf reply = BUF_INIT;
	long status = -1;

	if (fd < 0)
		return -1;
	if (converse(fd, request, message->cancel, clock_steady_ms() + patience, &reply, err) == 0)
		status = parse_reply(&reply, json);
	close(fd);
	buf_release(&reply);
	return status;
}

/* Releases the message. Sending it again is safe, since records and entries carry ids. */
static json_t *deliver(struct link *link, struct message *message, struct error *err)
{
	struct buf request = BUF_INIT;
	json_t *json = NULL;
	long status = 0;

	buf_printf(&request,
		   "%s %s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n%s"
		   "Content-Length: %zu\r\n\r\n",
		   message->method, message->target.data,
		   message->async ? "Prefer: respond-async\r\n" : "", message->body.len);
	buf_add(&request, buf_text(&message->body), message->body.len);
	buf_release(&message->target);
	buf_release(&message->body);
	for (int tries = 0; tries < MAX_TRIES && (status == 0 || status == 503); tries++) {
		json_decref(json);
		json = NULL;
		if (tries > 1)
			poll(NULL, 0, PAUSE_MS);
		status = try_once(link, message, &request, &json, err);
	}
	buf_release(&request);
	if (status == 200 || status == 202)
		return json;
	if (doc_get_text(json, "detail"))
		error_fill(err, 0, "%s", doc_get_text(json, "detail"));
	else if (status >= 0)
		error_fill(err, 0, "the local reviewer keeps ending without an answer");
	json_decref(json);
	return NULL;
}

static int fetch_verdict(struct link *link, struct message *message, struct verdict *verdict,
			 struct error *err)
{
	json_t *json = deliver(link, message, err);
	int rc = json ? verdict_from_json(verdict, json, err) : -1;

	json_decref(json);
	return rc;
}

static void settle(struct link *link, struct message *message, const char *id,
		   struct verdict *verdict)
{
	struct verdict failed = { 0 };
	struct error err;

	text_copy(failed.id, sizeof(failed.id), id);
	if (fetch_verdict(link, message, verdict, &err) < 0)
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

	if (!doc_get_text(object, "id")) {
		verdict_make_id(id);
		doc_set_text(object, "id", id);
	}
	return doc_get_text(object, "id");
}

int link_start(struct link *link, struct error *err)
{
	struct message message = { .method = "GET", .cancel = -1 };
	json_t *json;
	int rc;

	buf_add_text(&message.target, "/healthz");
	json = deliver(link, &message, err);
	rc = json ? 0 : -1;
	json_decref(json);
	return rc;
}

void link_review(struct link *link, json_t *record, bool async, int cancel, struct verdict *verdict)
{
	struct message message = { .method = "POST", .async = async, .cancel = cancel };
	const char *id = identify(record), *ask = doc_get_text(record, "ask");

	if (!async && ask && text_ends(ask, "person"))
		message.wait_ms = link->reviewer.config->review.person_timeout_ms;
	buf_add_text(&message.target, "/v1/reviews");
	doc_dump(&message.body, record);
	settle(link, &message, id, verdict);
	for (int polls = 0; !async && verdict->status == STATUS_PENDING; polls++) {
		if (polls > 0)
			poll(NULL, 0, PAUSE_MS);
		link_wait(link, id, WAIT_SECONDS, cancel, verdict);
	}
}

void link_wait(struct link *link, const char *id, int seconds, int cancel, struct verdict *verdict)
{
	struct message message = { .method = "GET", .cancel = cancel };

	seconds = seconds > WAIT_SECONDS ? WAIT_SECONDS : seconds;
	message.wait_ms = 1000 * (int64_t)seconds;
	aim(&message, "/v1/reviews/", id, "?wait=");
	buf_printf(&message.target, "%d", seconds);
	settle(link, &message, id, verdict);
}

int link_answer(struct link *link, const char *id, bool approve, struct verdict *verdict,
		struct error *err)
{
	struct message message = { .method = "POST", .cancel = -1 };

	aim(&message, "/v1/reviews/", id, approve ? "/approve" : "/deny");
	return fetch_verdict(link, &message, verdict, err);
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
		doc_dump(body, entry);
		if (count && body->len > BATCH_BYTES) {
			buf_set_len(body, before);
			break;
		}
	}
	buf_add_text(body, "]}");
}

int link_add_entries(struct link *link, const char *thread, json_t *entries, struct error *err)
{
	for (size_t next = 0; next < json_array_size(entries);) {
		struct message message = { .method = "POST", .cancel = -1 };
		json_t *json;

		aim(&message, "/v1/threads/", thread, "/entries");
		add_batch(&message.body, entries, &next);
		json = deliver(link, &message, err);
		if (!json)
			return -1;
		json_decref(json);
	}
	return 0;
}
