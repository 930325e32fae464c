#include "sandbox/supervisor/helper.h"

#include "policy/base/program.h"
#include "sandbox/helper_main.h"
#include "sandbox/supervisor/terminal.h"

#include <semaphore.h>

struct helper {
	struct helper_options options;
	pthread_mutex_t lock; /* for what follows */
	pid_t pid;            /* 0 while none runs */
	pthread_t parent;
	int socket;
	bool stopped;
};

struct helper *helper_new(const struct helper_options *options)
{
	struct helper *helper = mem_alloc(sizeof(*helper));

	helper->options = *options;
	pthread_mutex_init(&helper->lock, NULL);
	return helper;
}

static void end_process(struct helper *helper)
{
	if (!helper->pid)
		return;
	kill(helper->pid, SIGKILL);
	pthread_join(helper->parent, NULL);
	TEMP_FAILURE_RETRY(waitpid(helper->pid, NULL, 0));
	close(helper->socket);
	helper->pid = 0;
}

void helper_stop(struct helper *helper)
{
	pthread_mutex_lock(&helper->lock);
	helper->stopped = true;
	end_process(helper);
	pthread_mutex_unlock(&helper->lock);
}

void helper_free(struct helper *helper)
{
	if (!helper)
		return;
	end_process(helper);
	pthread_mutex_destroy(&helper->lock);
	free(helper);
}

/* ends[0] is ours, and no wait on it outlasts the time-out. */
static int open_pair(const struct helper *helper, int ends[2], struct error *err)
{
	const struct timeval timeout = { .tv_sec =
						 HELPER_TIMEOUT_S + helper->options.more_seconds };

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(err, "cannot make a socket");
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	return 0;
}

struct spawning {
	const struct helper_options *options;
	int socket;
	pid_t pid; /* 0 if it failed */
	struct error *err;
	sem_t done;
};

/* The kernel kills a helper when the thread that started it ends, so this one outlasts it. */
static void *be_parent(void *arg)
{
	struct spawning *spawning = arg;
	siginfo_t end;
	pid_t pid;

	if (program_spawn(&pid, spawning->options->argv, spawning->options->env,
			  (int[]){ spawning->socket, -1, -1 }, "/", spawning->err) < 0)
		pid = 0;
	spawning->pid = pid;
	sem_post(&spawning->done);
	if (pid)
		TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)pid, &end, WEXITED | WNOWAIT));
	return NULL;
}

static int spawn(struct helper *helper, int socket, struct error *err)
{
	struct spawning spawning = { .options = &helper->options, .socket = socket, .err = err };

	sem_init(&spawning.done, false, 0);
	errno = pthread_create(&helper->parent, NULL, be_parent, &spawning);
	if (errno)
		return error_errno(err, "cannot start a thread");
	TEMP_FAILURE_RETRY(sem_wait(&spawning.done));
	helper->pid = spawning.pid;
	if (!spawning.pid)
		pthread_join(helper->parent, NULL);
	return spawning.pid ? 0 : -1;
}

static int start_process(struct helper *helper, struct error *err)
{
	const struct helper_options *options = &helper->options;
	struct message message = { .kind = HELPER_SETUP };
	int ends[2], rc;

	if (open_pair(helper, ends, err) < 0)
		return -1;
	rc = spawn(helper, ends[1], err);
	close(ends[1]);
	if (rc < 0) {
		close(ends[0]);
		return -1;
	}
	helper->socket = ends[0];
	if (options->describe)
		options->describe(options->arg, &message);
	if (message_send(ends[0], &message, err) < 0 ||
	    message_receive(ends[0], &message, err) < 0) {
		end_process(helper);
		rc = -1;
	}
	message_release(&message);
	return rc;
}

/* With the lock held. Only the first call to notice finds that process still there. */
static int replace_failed(struct helper *helper, pid_t pid, struct error *err)
{
	error_fill(err, 0, "the %s %s", helper->options.name,
		   err->code == EAGAIN ? "did not answer in time" : "ended unexpectedly");
	if (helper->stopped)
		return error_set(err, "the command has ended");
	if (helper->pid == pid) {
		end_process(helper);
		terminal_say(helper->options.terminal,
			     "%s; what it was asked is refused, and a new one takes over",
			     err->text);
	}
	return -1;
}

static int hand_over(struct helper *helper, int socket, struct error *err)
{
	const struct message message = { HELPER_CONNECTION, .fds = { socket }, .fd_count = 1 };
	struct error earlier; /* is no failure of this call */

	if (helper->stopped)
		return error_set(err, "the command has ended");
	if (helper->pid && message_send(helper->socket, &message, &earlier) == 0)
		return 0;
	if (helper->pid)
		replace_failed(helper, helper->pid, &earlier);
	if (start_process(helper, err) < 0)
		return error_wrap(err, "cannot start the %s", helper->options.name);
	return message_send(helper->socket, &message, err);
}

int helper_connect(struct helper_call *call, struct helper *helper, struct error *err)
{
	int ends[2], rc;

	*call = (struct helper_call){ .helper = helper, .socket = -1 };
	if (open_pair(helper, ends, err) < 0)
		return -1;
	call->socket = ends[0];
	pthread_mutex_lock(&helper->lock);
	rc = hand_over(helper, ends[1], err);
	call->pid = helper->pid;
	pthread_mutex_unlock(&helper->lock);
	close(ends[1]);
	return rc;
}

void helper_disconnect(struct helper_call *call)
{
	fd_close(call->socket);
	call->socket = -1;
}

static int fail(const struct helper_call *call, struct error *err)
{
	if (err->code == EREMOTE || err->code == EMSGSIZE)
		return -1;
	pthread_mutex_lock(&call->helper->lock);
	replace_failed(call->helper, call->pid, err);
	pthread_mutex_unlock(&call->helper->lock);
	return -1;
}

int helper_send(struct helper_call *call, const struct message *message, struct error *err)
{
	return message_send(call->socket, message, err) < 0 ? fail(call, err) : 0;
}

int helper_receive(struct helper_call *call, struct message *message, struct error *err)
{
	return message_receive(call->socket, message, err) < 0 ? fail(call, err) : 0;
}

int helper_exchange(struct helper *helper, struct message *message, struct error *err)
{
	struct helper_call call;
	bool answered = helper_connect(&call, helper, err) == 0 &&
			helper_send(&call, message, err) == 0 &&
			helper_receive(&call, message, err) == 0;

	helper_disconnect(&call);
	return answered ? 0 : -1;
}
