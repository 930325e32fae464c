#include "sandbox/cli/run/feed.h"

#include "policy/base/mem.h"
#include "sandbox/supervisor/words.h"
#include "sandbox/supervisor/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

struct feed {
	struct words *words;
	int pipe[2];
	struct worker worker;
};

/* A writable pipe takes PIPE_BUF bytes without blocking. */
static void *pump(void *arg)
{
	struct feed *feed = arg;
	char bytes[PIPE_BUF];

	while (worker_await(&feed->worker, feed->pipe[1], POLLOUT) &&
	       worker_await(&feed->worker, STDIN_FILENO, POLLIN)) {
		ssize_t len = read(STDIN_FILENO, bytes, sizeof(bytes));

		if (len < 0 && (errno == EAGAIN || errno == EINTR))
			continue;
		if (len <= 0)
			break;
		words_add_input(feed->words, bytes, (size_t)len);
		if (write(feed->pipe[1], bytes, (size_t)len) != len)
			break;
	}
	close(feed->pipe[1]);
	feed->pipe[1] = -1;
	return NULL;
}

struct feed *feed_new(struct words *words, int *input, struct error *err)
{
	struct feed *feed = mem_alloc(sizeof(*feed));

	if (pipe2(feed->pipe, O_CLOEXEC) < 0) {
		(void)error_errno(err, "cannot make a pipe for the input");
		free(feed);
		return NULL;
	}
	feed->words = words;
	*input = feed->pipe[0];
	return feed;
}

int feed_start(struct feed *feed, struct error *err)
{
	return worker_start(&feed->worker, pump, feed, err);
}

void feed_free(struct feed *feed)
{
	if (!feed)
		return;
	worker_stop(&feed->worker);
	close(feed->pipe[0]);
	close(feed->pipe[1]);
	free(feed);
}
