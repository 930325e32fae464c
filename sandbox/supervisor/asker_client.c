#include "sandbox/supervisor/asker_client.h"

#include "policy/base/program.h"

int asker_client_init(struct asker_client *client, struct error *err)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(err, "cannot make a socket");
	*client = (struct asker_client){ .socket = ends[0],
					 .lock = PTHREAD_MUTEX_INITIALIZER,
					 .other_end = ends[1] };
	return 0;
}

/* It holds the terminal, so one that stayed stopped would leave the user with no keyboard. */
static void *watch(void *arg)
{
	const struct asker_client *client = arg;
	siginfo_t change;

	while (waitid(P_PID, (id_t)client->pid, &change, WEXITED | WSTOPPED | WNOWAIT) == 0 &&
	       change.si_code == CLD_STOPPED)
		kill(client->pid, SIGCONT);
	shutdown(client->socket, SHUT_RDWR);
	return NULL;
}

static void start_watching(struct asker_client *client)
{
	if (client->pid && client->may_watch && !client->watched)
		client->watched = pthread_create(&client->watcher, NULL, watch, client) == 0;
}

void asker_client_watch(struct asker_client *client)
{
	pthread_mutex_lock(&client->lock);
	client->may_watch = true;
	start_watching(client);
	pthread_mutex_unlock(&client->lock);
}

/* It joins our process group, since job control decides who may use the terminal. */
static void start(struct asker_client *client)
{
	const int rc = program_spawn_attached(
		&client->pid, (char *[]){ PROGRAM_SELF, "asker", NULL }, (char *[]){ NULL },
		(int[]){ client->other_end, -1, -1 }, &client->failure);

	close(client->other_end);
	client->other_end = -1;
	start_watching(client);
	if (rc < 0 || message_send(client->socket, &client->setup, ERROR_IGNORED) < 0)
		shutdown(client->socket, SHUT_RDWR);
}

static int exchange(struct asker_client *client, const struct message *message,
		    struct message *answer, struct error *err)
{
	pthread_mutex_lock(&client->lock);
	if (client->other_end >= 0)
		start(client);
	int rc = message_send(client->socket, message, err);
	if (rc == 0 && answer)
		rc = message_receive(client->socket, answer, err);
	pthread_mutex_unlock(&client->lock);
	if (rc < 0 && answer)
		message_release(answer);
	return rc;
}

void asker_client_notify(struct asker_client *client, struct message *message)
{
	exchange(client, message, NULL, ERROR_IGNORED);
	message_release(message);
}

int asker_client_call(struct asker_client *client, struct message *message, struct error *err)
{
	return exchange(client, message, message, err);
}

int asker_client_open(struct asker_client *client, struct message *message, struct error *err)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(err, "cannot make a socket");
	message->fds[0] = ends[1];
	int rc = exchange(client, message, NULL, err);
	close(ends[1]);
	if (rc < 0)
		close(ends[0]);
	return rc < 0 ? -1 : ends[0];
}

int asker_client_release(struct asker_client *client, struct error *err)
{
	int status = 0;

	shutdown(client->socket, SHUT_WR);
	if (client->watched)
		pthread_join(client->watcher, NULL);
	if (client->pid)
		TEMP_FAILURE_RETRY(waitpid(client->pid, &status, 0));
	close(client->socket);
	fd_close(client->other_end);
	message_release(&client->setup);
	if (client->failure.text[0])
		return error_set(err, "cannot start the asker: %s", client->failure.text);
	return status ? error_set(err, "the asker ended unexpectedly, and so did the run") : 0;
}
