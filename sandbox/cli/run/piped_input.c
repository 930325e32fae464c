#include "sandbox/cli/run/piped_input.h"

#include "policy/base/mem.h"
#include "policy/base/worker.h"
#include "sandbox/supervisor/user_input.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

struct piped_input {
	struct user_input *user_input;
	int pipe[2];
	struct worker worker;
};

/* A writable pipe takes PIPE_BUF bytes without blocking. */
static void *pump(void *arg)
{
	struct piped_input *piped = arg;
	char bytes[PIPE_BUF];

	while (worker_await(&piped->worker, piped->pipe[1], POLLOUT) &&
	       worker_await(&piped->worker, STDIN_FILENO, POLLIN)) {
		ssize_t len = read(STDIN_FILENO, bytes, sizeof(bytes));

		if (len < 0 && (errno == EAGAIN || errno == EINTR))
			continue;
		if (len <= 0)
			break;
		user_input_add_piped(piped->user_input, bytes, (size_t)len);
		if (write(piped->pipe[1], bytes, (size_t)len) != len)
			break;
	}
	close(piped->pipe[1]);
	piped->pipe[1] = -1;
	return NULL;
}

struct piped_input *piped_input_new(struct user_input *user_input, int *input, struct error *err)
{
	struct piped_input *piped = mem_alloc(sizeof(*piped));

	if (pipe2(piped->pipe, O_CLOEXEC) < 0) {
		(void)error_errno(err, "cannot make a pipe for the input");
		free(piped);
		return NULL;
	}
	piped->user_input = user_input;
	*input = piped->pipe[0];
	return piped;
}

int piped_input_start(struct piped_input *piped, struct error *err)
{
	return worker_start(&piped->worker, pump, piped, err);
}

void piped_input_free(struct piped_input *piped)
{
	if (!piped)
		return;
	worker_stop(&piped->worker);
	close(piped->pipe[0]);
	close(piped->pipe[1]);
	free(piped);
}
