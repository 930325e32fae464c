#include "sandbox/supervisor/relay_client.h"

#include "sandbox/tty.h"

#include <termios.h>

/* Returns the inner side, like the outer terminal in modes and size; or -1 with errno. */
static int open_inner(int master, int outer)
{
	struct termios modes;
	struct winsize size;

	if (master < 0 || unlockpt(master) < 0)
		return -1;
	/* In the background, the modes are those of the shell's line editor. */
	if (tty_may_read(outer) && tcgetattr(outer, &modes) == 0)
		tcsetattr(master, TCSANOW, &modes);
	if (ioctl(outer, TIOCGWINSZ, &size) == 0)
		ioctl(master, TIOCSWINSZ, &size);
	return ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
}

struct relay_client *relay_client_new(struct asker_client *asker, enum relay_use use, int outer,
				      int input_review, struct error *err)
{
	const int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
	struct message request = { ASKER_RELAY, .fds = { -1, outer, master, input_review },
				   .fd_count = input_review < 0 ? 3 : 4 };
	struct relay_client *relay = mem_alloc(sizeof(*relay));

	pthread_mutex_init(&relay->lock, NULL);
	message_add_int(&request, use);
	relay->inner = open_inner(master, outer);
	relay->socket = relay->inner < 0 ? error_errno(err, "cannot make a pty")
					 : asker_client_open(asker, &request, err);
	message_release(&request);
	fd_close(master);
	if (relay->socket >= 0)
		return relay;
	relay_client_free(relay);
	return NULL;
}

void relay_client_free(struct relay_client *relay)
{
	if (!relay)
		return;
	if (shutdown(relay->socket, SHUT_WR) == 0)
		TEMP_FAILURE_RETRY(poll(&(struct pollfd){ relay->socket, 0, 0 }, 1, -1));
	fd_close(relay->socket);
	fd_close(relay->inner);
	pthread_mutex_destroy(&relay->lock);
	free(relay);
}

bool relay_client_send(struct relay_client *relay, struct message *order)
{
	bool done = false;

	if (relay) {
		pthread_mutex_lock(&relay->lock);
		done = message_send(relay->socket, order, ERROR_IGNORED) == 0 &&
		       (order->kind == RELAY_START ||
			message_receive(relay->socket, order, ERROR_IGNORED) == 0);
		pthread_mutex_unlock(&relay->lock);
	}
	message_release(order);
	return done;
}

void relay_client_order(struct relay_client *relay, enum asker_message kind)
{
	relay_client_send(relay, &(struct message){ .kind = kind });
}
