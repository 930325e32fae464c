#include "sandbox/asker/screen.h"

#include "sandbox/tty.h"

void screen_init(struct screen *screen, int fd)
{
	*screen = (struct screen){ .fd = fd, .lock = PTHREAD_MUTEX_INITIALIZER };
}

void screen_close(struct screen *screen)
{
	pthread_mutex_lock(&screen->lock);
}

void screen_attach(struct screen *screen, struct pty_relay *relay)
{
	pthread_mutex_lock(&screen->lock);
	screen->relay = relay;
	pthread_mutex_unlock(&screen->lock);
}

static void show_held(struct screen *screen)
{
	pty_relay_flush(screen->relay);
	tty_write(screen->fd, screen->held.data, screen->held.len);
	buf_release(&screen->held);
}

void screen_detach(struct screen *screen)
{
	pthread_mutex_lock(&screen->lock);
	pty_relay_free(screen->relay);
	screen->relay = NULL;
	show_held(screen);
	pthread_mutex_unlock(&screen->lock);
}

void screen_count_full_screen(struct screen *screen, int change)
{
	if (atomic_fetch_add(&screen->full_screen, change) + change <= 0)
		show_held(screen);
}

void screen_say(struct screen *screen, const char *line)
{
	if (screen->held.len < SCREEN_MAX_HELD_BYTES)
		buf_printf(&screen->held, "%s\r\n", line);
	if (!screen->full_screen)
		show_held(screen);
}

bool screen_borrow(struct screen *screen)
{
	if (!tty_may_read(screen->fd) || pthread_mutex_trylock(&screen->lock) != 0)
		return false;
	pty_relay_pause(screen->relay);
	tcgetattr(screen->fd, &screen->modes);
	struct termios modes = screen->modes;
	cfmakeraw(&modes);
	modes.c_oflag = OPOST | ONLCR;
	tcsetattr(screen->fd, TCSAFLUSH, &modes);
	return true;
}

void screen_give_back(struct screen *screen)
{
	/* If the supervisor was killed, the shell has taken the terminal and set its own modes. */
	if (tty_may_read(screen->fd))
		tcsetattr(screen->fd, TCSANOW, &screen->modes);
	pty_relay_resume(screen->relay);
	pty_relay_resize(screen->relay, screen->full_screen);
	pthread_mutex_unlock(&screen->lock);
}
