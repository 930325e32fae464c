/* The asker's end of a relay's socket: one relay, from its making to the supervisor's hanging up.
 */
#include "sandbox/asker/asker.h"

#include "sandbox/asker/user_input.h"
#include "sandbox/tty.h"

/* A terminal hands a long write over in pieces. */
enum { GATHER_MS = 20 };
/* The descriptors of ASKER_RELAY. */
enum { FD_SOCKET, FD_OUTER, FD_MASTER, FD_INPUT_REVIEW };

static bool note_keys(void *user_input, const char *bytes, size_t len)
{
	user_input_add_keys(user_input, bytes, len);
	return true;
}

static bool review_input(void *arg, const char *bytes, size_t len)
{
	const int *fds = arg;
	struct message message = { .kind = RELAY_INPUT };
	struct buf line = BUF_INIT;

	buf_add(&message.body, bytes, len);
	bool allowed = message_send(fds[FD_INPUT_REVIEW], &message, ERROR_IGNORED) == 0 &&
		       message_receive(fds[FD_INPUT_REVIEW], &message, ERROR_IGNORED) == 0 &&
		       message_take_flag(&message);
	const char *advice = allowed ? NULL : message_take_text(&message);
	if (advice) {
		text_escape(&line, advice);
		buf_add_text(&line, "\r\n");
		tty_write(fds[FD_OUTER], line.data, line.len);
	}
	buf_release(&line);
	message_release(&message);
	return allowed;
}

static void obey(struct screen *screen, struct pty_relay *relay, struct message *order)
{
	if (order->kind == RELAY_PAUSE)
		pty_relay_pause(relay);
	else if (order->kind == RELAY_RESUME)
		pty_relay_resume(relay);
	else if (order->kind == RELAY_RESIZE)
		pty_relay_resize(relay, false);
	else if (order->kind == RELAY_SAY)
		screen_say(screen, message_take_text(order));
	else if (order->kind == RELAY_FULL_SCREEN)
		screen_count_full_screen(screen, (int)message_take_int(order, -1, 1));
}

/* Ends early if the relay cannot start, which hangs the command's terminal up. */
static void take_orders(struct screen *screen, struct pty_relay *relay, int socket)
{
	struct message order = { 0 };
	struct error err;
	int rc = 0;

	while (rc == 0 && message_receive(socket, &order, &err) == 0) {
		obey(screen, relay, &order);
		rc = order.kind == RELAY_START
			     ? pty_relay_start(relay, &err)
			     : message_send(socket, &(struct message){ .kind = ASKER_ANSWER },
					    &err);
	}
	message_release(&order);
}

void relay_serve(struct asker *asker, struct message *request)
{
	const int64_t use = message_take_int(request, RELAY_OF_ESCALATION, RELAY_OF_AGENT);
	struct pty_relay_options options = { .outer = request->fds[FD_OUTER],
					     .master = request->fds[FD_MASTER] };

	if (use == RELAY_OF_AGENT) {
		options.accept = note_keys;
		options.arg = asker->user_input;
	} else if (request->fd_count > FD_INPUT_REVIEW) {
		options.accept = review_input;
		options.arg = request->fds;
		options.gather_ms = GATHER_MS;
	}
	struct pty_relay *relay = pty_relay_new(&options, ERROR_IGNORED);
	if (!relay)
		return;
	if (use != RELAY_OF_ESCALATION)
		screen_attach(&asker->screen, relay);
	take_orders(&asker->screen, relay, request->fds[FD_SOCKET]);
	if (use != RELAY_OF_ESCALATION)
		screen_detach(&asker->screen);
	else
		pty_relay_free(relay);
}
