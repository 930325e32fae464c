#include "sandbox/tty.h"

bool tty_may_read(int terminal)
{
	pid_t group = tcgetpgrp(terminal);

	return group < 0 || group == getpgrp();
}

void tty_write(int terminal, const char *bytes, size_t len)
{
	while (len) {
		ssize_t written = write(terminal, bytes, len);

		if (written < 0 && errno != EAGAIN && errno != EINTR)
			return;
		if (written < 0) {
			poll(&(struct pollfd){ terminal, POLLOUT, 0 }, 1, -1);
			continue;
		}
		bytes += written;
		len -= (size_t)written;
	}
}
