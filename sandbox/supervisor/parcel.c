#include "sandbox/supervisor/parcel.h"

#include "policy/base/backoff.h"
#include "policy/base/clock.h"
#include "policy/base/text.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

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
static long try_once(const struct local_reviewer *reviewer, const struct parcel *parcel,
		     const struct buf *request, json_t **json, struct error *err)
{
	int64_t patience = reviewer->config->review.timeout_ms + parcel->wait_ms + SLACK_MS;
	int fd = local_reviewer_connect(reviewer, err);
	struct buf reply = BUF_INIT;
	long status = -1;

	if (fd < 0)
		return -1;
	if (converse(fd, request, parcel->cancel, clock_steady_ms() + patience, &reply, err) == 0)
		status = parse_reply(&reply, json);
	close(fd);
	buf_release(&reply);
	return status;
}

json_t *parcel_send(struct parcel *parcel, const struct local_reviewer *reviewer, struct error *err)
{
	struct buf request = BUF_INIT;
	json_t *json = NULL;
	long status = 0;

	buf_printf(&request,
		   "%s %s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n%s"
		   "Content-Length: %zu\r\n\r\n",
		   parcel->method, parcel->target.data,
		   parcel->async ? "Prefer: respond-async\r\n" : "", parcel->body.len);
	buf_add(&request, buf_text(&parcel->body), parcel->body.len);
	buf_release(&parcel->target);
	buf_release(&parcel->body);
	for (int tries = 1;; tries++) {
		int64_t pause = backoff_pause(&backoff, tries, 0, INT64_MAX);

		status = try_once(reviewer, parcel, &request, &json, err);
		if ((status != 0 && status != 503) || pause < 0)
			break;
		json_decref(json);
		json = NULL;
		poll(NULL, 0, (int)pause);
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
