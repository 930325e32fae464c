#include "sandbox/supervisor/terminal/terminal.h"

#include "sandbox/supervisor/user_input.h"

enum { LINE_MAX_BYTES = 4096 };

static bool is_same_device(int one, int other)
{
	struct stat a, b;

	return fstat(one, &a) == 0 && fstat(other, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_rdev == b.st_rdev;
}

struct terminal *terminal_new(void)
{
	struct terminal *terminal;
	int first = STDIN_FILENO, fd;

	while (first <= STDERR_FILENO && !isatty(first))
		first++;
	if (first > STDERR_FILENO)
		return NULL;
	if ((fcntl(first, F_GETFL) & O_ACCMODE) == O_RDWR)
		fd = fcntl(first, F_DUPFD_CLOEXEC, 0);
	else
		fd = open("/dev/tty", O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	terminal = mem_alloc(sizeof(*terminal));
	terminal->fd = fd;
	for (int i = first; i <= STDERR_FILENO; i++)
		terminal->holds[i] = is_same_device(i, first) || tcgetsid(i) >= 0;
	pthread_mutex_init(&terminal->held_lock, NULL);
	pthread_mutex_init(&terminal->borrowed, NULL);
	return terminal;
}

void terminal_free(struct terminal *terminal)
{
	if (!terminal)
		return;
	pty_relay_free(terminal->relay);
	terminal_write(STDERR_FILENO, terminal->held.data, terminal->held.len);
	buf_release(&terminal->held);
	close(terminal->fd);
	pthread_mutex_destroy(&terminal->held_lock);
	pthread_mutex_destroy(&terminal->borrowed);
	free(terminal);
}

bool terminal_suits_relay(const int stdio[3])
{
	struct stat output;

	return isatty(stdio[0]) && fstat(stdio[1], &output) == 0 && !S_ISFIFO(output.st_mode) &&
	       !S_ISSOCK(output.st_mode);
}

static bool note_keys(void *user_input, const char *bytes, size_t len)
{
	user_input_add_keys(user_input, bytes, len);
	return true;
}

int terminal_interpose(struct terminal *terminal, struct user_input *user_input, int stdio[3],
		       struct error *err)
{
	struct pty_relay_options options = { terminal->fd, user_input ? note_keys : NULL,
					     user_input, 0 };

	terminal->relay = pty_relay_new(&options, err);
	if (!terminal->relay)
		return -1;
	for (size_t i = 0; i < COUNT_OF(terminal->holds); i++)
		if (terminal->holds[i])
			stdio[i] = pty_relay_inner(terminal->relay);
	return 0;
}

bool terminal_is(const struct terminal *terminal, int fd)
{
	return terminal && is_same_device(fd, terminal->relay ? pty_relay_inner(terminal->relay)
							      : terminal->fd);
}

void terminal_count_full_screen(struct terminal *terminal, int change)
{
	if (!terminal || atomic_fetch_add(&terminal->full_screen, change) + change > 0)
		return;
	pty_relay_flush(terminal->relay);
	pthread_mutex_lock(&terminal->held_lock);
	terminal_write(STDERR_FILENO, terminal->held.data, terminal->held.len);
	buf_release(&terminal->held);
	pthread_mutex_unlock(&terminal->held_lock);
}

static void show(struct terminal *terminal, struct buf *line)
{
	struct pty_relay *relay =
		terminal && terminal->holds[STDERR_FILENO] ? terminal->relay : NULL;

	if (relay && terminal->full_screen) {
		pthread_mutex_lock(&terminal->held_lock);
		if (terminal->held.len < TERMINAL_MAX_HELD_BYTES)
			buf_printf(&terminal->held, "%s\r\n", line->data);
		pthread_mutex_unlock(&terminal->held_lock);
		return;
	}
	pty_relay_flush(relay);
	buf_add_text(line, relay ? "\r\n" : "\n");
	terminal_write(STDERR_FILENO, line->data, line->len);
}

void terminal_say(struct terminal *terminal, const char *format, ...)
{
	struct buf line = BUF_INIT;
	char text[LINE_MAX_BYTES];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	buf_add_text(&line, "approvd: ");
	text_escape(&line, text);
	show(terminal, &line);
	buf_release(&line);
}

bool terminal_borrow(struct terminal *terminal)
{
	if (!terminal_may_read(terminal->fd) || pthread_mutex_trylock(&terminal->borrowed) != 0)
		return false;
	pty_relay_pause(terminal->relay);
	tcgetattr(terminal->fd, &terminal->modes);
	struct termios modes = terminal->modes;
	cfmakeraw(&modes);
	modes.c_oflag = OPOST | ONLCR;
	tcsetattr(terminal->fd, TCSAFLUSH, &modes);
	return true;
}

void terminal_give_back(struct terminal *terminal)
{
	tcsetattr(terminal->fd, TCSANOW, &terminal->modes);
	pty_relay_resume(terminal->relay);
	pty_relay_resize(terminal->relay, terminal->full_screen);
	pthread_mutex_unlock(&terminal->borrowed);
}
