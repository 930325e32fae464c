/*
 * What a client sends to git-receive-pack over ssh. Nothing of it goes on until its refs have been
 * judged, and the pack waits in the client's pipe. The server's answers do not pass through here.
 */
#include "sandbox/proxy/git_push.h"
#include "sandbox/proxy/proxy.h"

enum { CHUNK_BYTES = 256 << 10 };

struct git_stream {
	int client, server, supervisor;
	struct buf bytes;
};

/* With no time-out: a hook runs, and git counts its objects, before the first byte. */
static bool wait_for(const struct git_stream *stream, int fd, short events)
{
	struct pollfd fds[] = { { fd, events, 0 }, { stream->supervisor, POLLIN, 0 } };

	return TEMP_FAILURE_RETRY(poll(fds, COUNT_OF(fds), -1)) > 0 && !fds[1].revents;
}

static bool read_more(struct git_stream *stream)
{
	ssize_t got = -1;

	while (wait_for(stream, stream->client, POLLIN) &&
	       (got = read(stream->client, buf_reserve(&stream->bytes, CHUNK_BYTES), CHUNK_BYTES)) <
		       0 &&
	       errno == EAGAIN)
		continue;
	buf_set_len(&stream->bytes, stream->bytes.len + (size_t)(got > 0 ? got : 0));
	return got > 0;
}

static bool send_on(struct git_stream *stream)
{
	for (size_t at = 0; at < stream->bytes.len;) {
		const ssize_t sent = send(stream->server, stream->bytes.data + at,
					  stream->bytes.len - at, MSG_DONTWAIT | MSG_NOSIGNAL);

		if (sent >= 0)
			at += (size_t)sent;
		else if (errno != EAGAIN || !wait_for(stream, stream->server, POLLOUT))
			return false;
	}
	buf_set_len(&stream->bytes, 0);
	return true;
}

static bool is_allowed(struct proxy_session *session, const json_t *call, json_t *push)
{
	const json_t *read = json_object_get(call, "read");
	struct message question = { .kind = PROXY_JUDGE };

	json_object_update(push, json_object_get(call, "push"));
	message_add_int(&question, false);
	message_add_int(&question, false);
	message_add_int(&question, REQUEST_WRITE);
	message_add_text(&question, jsonx_get_text(read, "method"));
	message_add_text(&question, jsonx_get_text(read, "path"));
	message_add_text(&question, NULL);
	message_add_texts(&question, NULL);
	message_add_json(&question, push);
	const int rc = proxy_ask(session, &question, false);
	message_release(&question);
	return rc == 0 && session->answer.kind == PROXY_ALLOWED;
}

void git_stream_serve(struct proxy_session *session, struct message *opening)
{
	const int server = opening->fds[1];
	struct git_stream stream = { opening->fds[0], server, session->supervisor, BUF_INIT };
	json_t *call = message_take_json(opening);
	struct git_push push = { 0 };
	ssize_t used = 0;

	while (!used && read_more(&stream))
		used = git_push_parse(&push, stream.bytes.data, stream.bytes.len, &session->err);
	if (used < 0)
		opened_report(session, false);
	if (json_array_size(json_object_get(push.json, "refs")) &&
	    is_allowed(session, call, push.json)) {
		if (!push.has_pack)
			buf_set_len(&stream.bytes, (size_t)used);
		while (send_on(&stream) && push.has_pack && read_more(&stream))
			continue;
	} else {
		/* As a client that has nothing to push. */
		(void)!send(server, "0000", strlen("0000"), MSG_DONTWAIT | MSG_NOSIGNAL);
	}
	shutdown(server, SHUT_WR);
	json_decref(call);
	json_decref(push.json);
	buf_release(&stream.bytes);
}
