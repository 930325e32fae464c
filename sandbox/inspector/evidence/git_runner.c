#include "sandbox/inspector/evidence/git_runner.h"

#include "policy/base/message.h"
#include "policy/base/program.h"
#include "sandbox/backend/backend.h"

enum { ERRORS_MAX_BYTES = 4096, CHUNK_BYTES = 64 << 10 };

struct git_runner {
	const struct plan *plan;
	const char *search_path;
	pid_t pid; /* 0 until it has started */
	int socket;
	pthread_mutex_t lock; /* for sending */
};

struct git_runner *git_runner_new(const struct plan *plan, const char *search_path)
{
	struct git_runner *runner = mem_alloc(sizeof(*runner));

	*runner = (struct git_runner){ plan, search_path, .socket = -1 };
	pthread_mutex_init(&runner->lock, NULL);
	return runner;
}

int git_runner_start(struct git_runner *runner, struct error *err)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(err, "cannot make a socket");
	pid_t pid = fork();
	if (pid == 0)
		git_process_serve(ends[1], runner->plan, runner->search_path);
	fd_close(ends[1]);
	if (pid < 0) {
		fd_close(ends[0]);
		return error_errno(err, "cannot start a process for git");
	}
	runner->pid = pid;
	runner->socket = ends[0];
	return 0;
}

int git_runner_spawn(struct git_runner *runner, struct error *err)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(err, "cannot make a socket");
	char *folder = git_process_find_folder(runner->plan, runner->search_path);
	char *argv[] = { PROGRAM_SELF, BACKEND_JOB, "git", folder, NULL };
	const int rc = program_spawn_attached(&runner->pid, argv, environ,
					      (int[]){ ends[1], -1, -1 }, err);
	free(folder);
	fd_close(ends[1]);
	runner->socket = ends[0];
	return rc;
}

/* It never sends, so the socket becomes readable only by closing. */
bool git_runner_is_lost(const struct git_runner *runner)
{
	return poll(&(struct pollfd){ runner->socket, POLLIN, 0 }, 1, 0) > 0;
}

void git_runner_free(struct git_runner *runner)
{
	if (!runner)
		return;
	fd_close(runner->socket);
	if (runner->pid)
		TEMP_FAILURE_RETRY(waitpid(runner->pid, NULL, 0));
	pthread_mutex_destroy(&runner->lock);
	free(runner);
}

static int send_request(struct git_run *run, struct git_runner *runner, struct message *request)
{
	int rc;

	if (!runner->pid && git_runner_start(runner, &run->err) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(run->pipes); i++) {
		int ends[2];

		if (pipe2(ends, O_CLOEXEC) < 0)
			return error_errno(&run->err, "cannot make a pipe");
		run->pipes[i] = ends[0];
		request->fds[request->fd_count++] = ends[1];
	}
	pthread_mutex_lock(&runner->lock);
	rc = message_send(runner->socket, request, &run->err);
	pthread_mutex_unlock(&runner->lock);
	return rc < 0 ? error_wrap(&run->err, "cannot start git") : 0;
}

static void close_pipes(struct git_run *run)
{
	for (size_t i = 0; i < COUNT_OF(run->pipes); i++) {
		fd_close(run->pipes[i]);
		run->pipes[i] = -1;
	}
}

void git_run_init(struct git_run *run, struct git_runner *runner, char *const *arguments,
		  char *const *env, int64_t deadline_ms)
{
	struct message request = { .kind = 1 };
	int64_t left = deadline_ms - clock_steady_ms();

	*run = (struct git_run){ { -1, -1, -1 }, .status = -1, .deadline_ms = deadline_ms };
	message_add_int(&request, left);
	message_add_texts(&request, arguments);
	message_add_texts(&request, env);
	if (left <= 0)
		error_fill(&run->err, 0, "git did not answer in time");
	else if (send_request(run, runner, &request) < 0)
		close_pipes(run);
	for (size_t i = 0; i < request.fd_count; i++)
		close(request.fds[i]);
	message_release(&request);
}

static void read_more(int *fd, struct buf *into)
{
	ssize_t got = TEMP_FAILURE_RETRY(read(*fd, buf_reserve(into, CHUNK_BYTES), CHUNK_BYTES));

	buf_set_len(into, into->len + (got > 0 ? (size_t)got : 0));
	if (got <= 0) {
		close(*fd);
		*fd = -1;
	}
}

static int read_all(struct git_run *run, struct buf *end)
{
	struct buf *bufs[] = { &run->output, &run->errors, end };

	while (run->pipes[0] >= 0 || run->pipes[1] >= 0 || run->pipes[2] >= 0) {
		struct pollfd polls[COUNT_OF(bufs)];
		int64_t left = run->deadline_ms - clock_steady_ms();

		for (size_t i = 0; i < COUNT_OF(polls); i++)
			polls[i] = (struct pollfd){ run->pipes[i], POLLIN, 0 };
		if (left <= 0 || TEMP_FAILURE_RETRY(poll(polls, COUNT_OF(polls), (int)left)) <= 0)
			return error_set(&run->err, "git did not answer in time");
		for (size_t i = 0; i < COUNT_OF(polls); i++)
			if (polls[i].revents)
				read_more(&run->pipes[i], bufs[i]);
		if (run->errors.len > ERRORS_MAX_BYTES)
			buf_set_len(&run->errors, ERRORS_MAX_BYTES);
		if (run->output.len > GIT_RUN_MAX_BYTES)
			return error_set(&run->err, "git's answer is longer than %d MiB",
					 GIT_RUN_MAX_BYTES >> 20);
	}
	return 0;
}

/* end is a wait status in decimal, or else why git could not be started. */
static int read_end(struct git_run *run, const char *end)
{
	int64_t number;

	if (text_to_int(end, 0, INT_MAX, &number, ERROR_IGNORED) < 0)
		return error_set(&run->err, "%s", *end ? end : "the process that runs git ended");
	int status = (int)number;
	if (!WIFEXITED(status))
		return error_set(&run->err, WTERMSIG(status) == SIGALRM
						    ? "git did not answer in time"
						    : "git crashed");
	run->status = WEXITSTATUS(status);
	return run->status ? error_set(&run->err, "git failed with status %d", run->status) : 0;
}

int git_run_wait(struct git_run *run)
{
	struct buf end = BUF_INIT;
	int rc = -1;

	if (!*run->err.text && read_all(run, &end) == 0)
		rc = read_end(run, buf_text(&end));
	close_pipes(run);
	buf_release(&end);
	return rc;
}

void git_run_release(struct git_run *run)
{
	close_pipes(run);
	buf_release(&run->output);
	buf_release(&run->errors);
}
