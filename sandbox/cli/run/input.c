#include "sandbox/cli/run/input.h"

#include "sandbox/asker/user_input.h"
#include "sandbox/supervisor/asker_client.h"

/* Once it has more than it can vouch for, the asker needs no more. */
static void note(struct input *input, const char *bytes, size_t len)
{
	struct message message = { .kind = ASKER_PIPED };

	if (input->noted > USER_INPUT_MAX_BYTES)
		return;
	input->noted += len;
	buf_add(&message.body, bytes, len);
	asker_client_notify(input->asker, &message);
}

/* A script may read only a part of a file, and leave the rest to its caller. False for a pipe. */
static bool note_file(struct input *input)
{
	off_t at = lseek(STDIN_FILENO, 0, SEEK_CUR);
	char *bytes = mem_alloc(USER_INPUT_MAX_BYTES + 1);
	ssize_t len = pread(STDIN_FILENO, bytes, USER_INPUT_MAX_BYTES + 1, at);

	if (len > 0)
		note(input, bytes, (size_t)len);
	free(bytes);
	return at >= 0;
}

/* Passes stdin on as the user's words. A writable pipe takes PIPE_BUF bytes without blocking. */
static void *copy(void *arg)
{
	struct input *input = arg;
	char bytes[PIPE_BUF];

	while (worker_await(&input->copier, input->pipe[1], POLLOUT) &&
	       worker_await(&input->copier, STDIN_FILENO, POLLIN)) {
		ssize_t len = read(STDIN_FILENO, bytes, sizeof(bytes));

		if (len < 0 && (errno == EAGAIN || errno == EINTR))
			continue;
		if (len <= 0)
			break;
		note(input, bytes, (size_t)len);
		if (write(input->pipe[1], bytes, (size_t)len) != len)
			break;
	}
	close(input->pipe[1]);
	input->pipe[1] = -1;
	return NULL;
}

int input_prepare(struct input *input, struct asker_client *asker, bool shares_file, int *fd,
		  struct error *err)
{
	input->asker = asker;
	if (isatty(STDIN_FILENO) || (shares_file && note_file(input)))
		return 0;
	if (pipe2(input->pipe, O_CLOEXEC) < 0)
		return error_errno(err, "cannot make a pipe for the input");
	*fd = input->pipe[0];
	return 0;
}

int input_start(struct input *input, struct error *err)
{
	return input->pipe[0] < 0 ? 0 : worker_start(&input->copier, copy, input, err);
}

void input_release(struct input *input)
{
	worker_stop(&input->copier);
	fd_close(input->pipe[0]);
	fd_close(input->pipe[1]);
}
