#include "sandbox/proxy/flow.h"

static bool has_ended(const struct flow *flow)
{
	return flow->state != FLOW_MORE && !flow->to->unsent.len;
}

static enum flow_state convert(struct flow *flow, struct error *err)
{
	struct stream *from = flow->from;
	bool at_end = from->state == STREAM_ENDED || from->state == STREAM_CUT;

	if (flow->filter)
		return flow->filter(flow->arg, &from->unread, at_end, &flow->out, err);
	buf_move(&flow->out, &from->unread);
	if (flow->lost)
		return FLOW_WHOLE;
	if (!at_end || flow->out.len)
		return FLOW_MORE;
	stream_shut(flow->to, from->state == STREAM_CUT);
	return FLOW_WHOLE;
}

/* A failed write is no failure of the other way: the peer may have answered before it stopped. */
static int advance(struct flow *flow, bool ready, struct error *err)
{
	if (ready && !flow->to->unsent.len)
		stream_receive(flow->from);
	for (;;) {
		flow->lost |= stream_flush(flow->to) < 0;
		if (flow->to->unsent.len || flow->state != FLOW_MORE)
			return 0;
		flow->state = convert(flow, err);
		if (flow->state == FLOW_FAILED)
			return -1;
		if (!flow->out.len)
			break;
		flow->lost = flow->lost || stream_queue(flow->to, &flow->out) < 0;
		buf_set_len(&flow->out, 0);
	}
	if (flow->state == FLOW_MORE && flow->from->state != STREAM_OPEN)
		return error_set(err, "the connection broke off");
	return 0;
}

static struct pollfd awaited(const struct flow *flow)
{
	if (has_ended(flow))
		return (struct pollfd){ -1, 0, 0 };
	if (flow->to->unsent.len)
		return (struct pollfd){ flow->to->fd, POLLOUT, 0 };
	return (struct pollfd){ flow->from->fd, POLLIN, 0 };
}

static int pump(struct flow *up, struct flow *down, struct error *err)
{
	if (advance(up, false, err) < 0 || advance(down, false, err) < 0)
		return -1;
	while (!has_ended(down) || (!has_ended(up) && down->state != FLOW_LAST)) {
		struct pollfd fds[] = { awaited(up), awaited(down), { up->from->stop, POLLIN, 0 } };
		bool waits = has_ended(up);

		/* Without TLS, only a reset tells a client that has gone from one that waits. */
		if (waits)
			fds[0] = (struct pollfd){ up->from->fd,
						  up->from->tls && up->filter ? POLLRDHUP : 0, 0 };
		if ((poll(fds, COUNT_OF(fds), -1) < 0 && errno != EINTR) ||
		    (waits && fds[0].revents) || (down->lost && down->filter))
			return error_set(err, "the client has gone");
		/* What the sandbox sent before it ended still goes out, if it need not wait. */
		if (fds[2].revents && !fds[0].revents)
			return waits && !up->filter ? 0 : error_set(err, "the run has ended");
		if ((fds[0].revents && advance(up, true, err) < 0) ||
		    (fds[1].revents && advance(down, true, err) < 0))
			return -1;
	}
	return 0;
}

int flow_run(struct flow *up, struct flow *down, struct error *err)
{
	stream_reset_on_close(up->from, true);
	stream_reset_on_close(up->to, true);
	int rc = pump(up, down, err);
	buf_release(&up->out);
	buf_release(&down->out);
	stream_reset_on_close(up->from, rc < 0);
	stream_reset_on_close(up->to, rc < 0);
	return rc;
}

void flow_join(struct stream *client, struct stream *server)
{
	if (flow_run(&(struct flow){ .from = client, .to = server },
		     &(struct flow){ .from = server, .to = client }, ERROR_IGNORED) == 0)
		stream_finish(client);
}
