#include "sandbox/asker/pty_relay.h"

#include "policy/base/worker.h"
#include "sandbox/tty.h"

#include <sys/eventfd.h>
#include <termios.h>

enum {
	CHUNK_BYTES = 4096,
	FLUSH_MAX_CHUNKS = 64, /* more than a pty holds */
	GATHER_MAX_BYTES = 1 << 16,
	/* A shell sends no signal when it brings a running job to the foreground. */
	BACKGROUND_CHECK_MS = 100,
	REPAINT_MS = 50,
};

struct pty_relay {
	struct pty_relay_options options;
	int wake;
	struct worker worker;
	struct buf input; /* accepted, and not yet taken by the pty; the thread's own */

	pthread_mutex_t lock; /* for what follows, and for each use of the outer terminal */
	int pauses;
	bool raw;
	bool hung_up;
	struct termios modes; /* the outer terminal's own, while it is raw */
};

void pty_relay_resize(struct pty_relay *relay, bool repaint)
{
	struct winsize size, other;

	if (!relay || ioctl(relay->options.outer, TIOCGWINSZ, &size) < 0)
		return;
	if (repaint && size.ws_col > 1) {
		other = size;
		other.ws_col--;
		ioctl(relay->options.master, TIOCSWINSZ, &other);
		poll(NULL, 0, REPAINT_MS);
	}
	ioctl(relay->options.master, TIOCSWINSZ, &size);
}

struct pty_relay *pty_relay_new(const struct pty_relay_options *options, struct error *err)
{
	const int wake = eventfd(0, EFD_CLOEXEC);

	if (wake < 0) {
		(void)error_errno(err, "cannot make an eventfd");
		return NULL;
	}
	struct pty_relay *relay = mem_alloc(sizeof(*relay));
	relay->options = *options;
	relay->wake = wake;
	pthread_mutex_init(&relay->lock, NULL);
	return relay;
}

static void take_terminal(struct pty_relay *relay)
{
	int outer = relay->options.outer;

	if (relay->pauses || relay->hung_up || !tty_may_read(outer)) {
		relay->raw = false;
		return;
	}
	if (relay->raw || tcgetattr(outer, &relay->modes) < 0)
		return;
	struct termios raw = relay->modes;
	cfmakeraw(&raw);
	relay->raw = tcsetattr(outer, TCSANOW, &raw) == 0;
	pty_relay_resize(relay, false);
}

static void show_output(struct pty_relay *relay, int max_chunks)
{
	char bytes[CHUNK_BYTES];
	ssize_t len;

	pthread_mutex_lock(&relay->lock);
	while (!relay->pauses && max_chunks-- &&
	       (len = read(relay->options.master, bytes, sizeof(bytes))) > 0)
		tty_write(relay->options.outer, bytes, (size_t)len);
	pthread_mutex_unlock(&relay->lock);
}

/* Asks how much there is first, since a question may have taken what woke the thread. */
static bool read_input(struct pty_relay *relay)
{
	int outer = relay->options.outer, waiting = 0;
	ssize_t len = 0;

	pthread_mutex_lock(&relay->lock);
	if (relay->raw && ioctl(outer, FIONREAD, &waiting) == 0 && waiting > 0)
		len = read(outer, buf_reserve(&relay->input, CHUNK_BYTES), CHUNK_BYTES);
	pthread_mutex_unlock(&relay->lock);
	if (len > 0)
		buf_set_len(&relay->input, relay->input.len + (size_t)len);
	return len > 0;
}

static void receive_input(struct pty_relay *relay)
{
	const struct pty_relay_options *options = &relay->options;
	struct buf *input = &relay->input;

	while (read_input(relay) && input->len < GATHER_MAX_BYTES &&
	       poll(&(struct pollfd){ options->outer, POLLIN, 0 }, 1, options->gather_ms) > 0)
		;
	if (input->len && options->accept &&
	    !options->accept(options->arg, input->data, input->len))
		buf_set_len(input, 0);
}

static void deliver_input(struct pty_relay *relay)
{
	struct buf *input = &relay->input;
	ssize_t written = input->len ? write(relay->options.master, input->data, input->len) : 0;

	if (written <= 0)
		return;
	memmove(input->data, input->data + written, input->len - (size_t)written);
	buf_set_len(input, input->len - (size_t)written);
}

/* One wait, and the work that it brings. Returns false at the end. */
static bool step(struct pty_relay *relay)
{
	enum { STOP, WAKE, OUTER, MASTER };
	struct pollfd watched[] = {
		[STOP] = { relay->worker.stop, POLLIN, 0 },
		[WAKE] = { relay->wake, POLLIN, 0 },
		[OUTER] = { -1, POLLIN, 0 },
		[MASTER] = { -1, relay->input.len ? POLLIN | POLLOUT : POLLIN, 0 },
	};

	pthread_mutex_lock(&relay->lock);
	take_terminal(relay);
	if (relay->raw && !relay->input.len)
		watched[OUTER].fd = relay->options.outer;
	if (!relay->pauses)
		watched[MASTER].fd = relay->options.master;
	bool background = !relay->raw && !relay->pauses && !relay->hung_up;
	pthread_mutex_unlock(&relay->lock);

	poll(watched, COUNT_OF(watched), background ? BACKGROUND_CHECK_MS : -1);
	if (watched[WAKE].revents)
		eventfd_read(relay->wake, &(eventfd_t){ 0 });
	if (watched[MASTER].revents & POLLIN)
		show_output(relay, 1);
	if (watched[OUTER].revents & ~POLLIN)
		relay->hung_up = true;
	else if (watched[OUTER].revents)
		receive_input(relay);
	deliver_input(relay);
	return !watched[STOP].revents;
}

static void *run(void *arg)
{
	while (step(arg))
		;
	return NULL;
}

int pty_relay_start(struct pty_relay *relay, struct error *err)
{
	return worker_start(&relay->worker, run, relay, err);
}

void pty_relay_flush(struct pty_relay *relay)
{
	if (relay)
		show_output(relay, FLUSH_MAX_CHUNKS);
}

void pty_relay_pause(struct pty_relay *relay)
{
	if (!relay)
		return;
	pty_relay_flush(relay);
	pthread_mutex_lock(&relay->lock);
	relay->pauses++;
	if (relay->raw && tty_may_read(relay->options.outer))
		tcsetattr(relay->options.outer, TCSANOW, &relay->modes);
	relay->raw = false;
	pthread_mutex_unlock(&relay->lock);
	eventfd_write(relay->wake, 1);
}

void pty_relay_resume(struct pty_relay *relay)
{
	if (!relay)
		return;
	pthread_mutex_lock(&relay->lock);
	relay->pauses--;
	pthread_mutex_unlock(&relay->lock);
	eventfd_write(relay->wake, 1);
}

void pty_relay_free(struct pty_relay *relay)
{
	if (!relay)
		return;
	worker_stop(&relay->worker);
	pty_relay_pause(relay);
	close(relay->wake);
	buf_release(&relay->input);
	pthread_mutex_destroy(&relay->lock);
	free(relay);
}
