#include "sandbox/supervisor/terminal.h"

#include "sandbox/tty.h"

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
	tcgetattr(fd, &terminal->modes);
	/* In the background, they are those of the shell's line editor. */
	if (!tty_may_read(fd)) {
		terminal->modes.c_iflag |= ICRNL;
		terminal->modes.c_lflag |= ICANON | ECHO;
	}
	return terminal;
}

void terminal_free(struct terminal *terminal, bool restore)
{
	if (!terminal)
		return;
	if (restore && tty_may_read(terminal->fd))
		tcsetattr(terminal->fd, TCSANOW, &terminal->modes);
	close(terminal->fd);
	free(terminal);
}

bool terminal_suits_relay(const int stdio[3])
{
	struct stat output;

	return isatty(stdio[0]) && fstat(stdio[1], &output) == 0 && !S_ISFIFO(output.st_mode) &&
	       !S_ISSOCK(output.st_mode);
}

bool terminal_is(const struct terminal *terminal, int fd)
{
	return terminal &&
	       is_same_device(fd, terminal->relay ? terminal->relay->inner : terminal->fd);
}

void terminal_count_full_screen(struct terminal *terminal, int change)
{
	struct message order = { .kind = RELAY_FULL_SCREEN };

	message_add_int(&order, change);
	relay_client_send(terminal ? terminal->relay : NULL, &order);
}

static void show(struct terminal *terminal, struct buf *line)
{
	struct relay_client *relay =
		terminal && terminal->holds[STDERR_FILENO] ? terminal->relay : NULL;
	struct message order = { .kind = RELAY_SAY };

	message_add_text(&order, line->data);
	if (relay_client_send(relay, &order))
		return;
	buf_add_text(line, relay ? "\r\n" : "\n");
	tty_write(STDERR_FILENO, line->data, line->len);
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
