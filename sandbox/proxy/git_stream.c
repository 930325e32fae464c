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

static bool is_allowed(struct proxy_session *session, const json_t *push, const char *failure)
{
	struct message question = { .kind = PROXY_JUDGE };

	message_add_json(&question, push);
	message_add_text(&question, failure);
	const int rc = proxy_ask(session, &question, false);
	message_release(&question);
	return rc == 0 && !failure && session->answer.kind == PROXY_ALLOWED;
}

void git_stream_serve(struct proxy_session *session, int client, int server)
{
	struct git_stream stream = { client, server, session->supervisor, BUF_INIT };
	struct git_push push = { 0 };
	ssize_t used = 0;

	while (!used && read_more(&stream))
		used = git_push_parse(&push, stream.bytes.data, stream.bytes.len, &session->err);
	if ((used < 0 || json_array_size(json_object_get(push.json, "refs"))) &&
	    is_allowed(session, push.json, used < 0 ? session->err.text : NULL)) {
		if (!push.has_pack)
			buf_set_len(&stream.bytes, (size_t)used);
		while (send_on(&stream) && push.has_pack && read_more(&stream))
			continue;
	} else {
		/* As a client that has nothing to push. */
		(void)!send(server, "0000", strlen("0000"), MSG_DONTWAIT | MSG_NOSIGNAL);
	}
	shutdown(server, SHUT_WR);
	json_decref(push.json);
	buf_release(&stream.bytes);
}
