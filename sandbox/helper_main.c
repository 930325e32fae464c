#include "sandbox/helper_main.h"

#include <sys/prctl.h>

struct helper_connection {
	const struct helper_program *program;
	int socket;
};

static void *serve(void *arg)
{
	struct helper_connection *connection = arg;

	connection->program->serve(connection->program->arg, connection->socket);
	close(connection->socket);
	free(connection);
	return NULL;
}

static void start_thread(const struct helper_program *program, struct message *message)
{
	struct helper_connection *connection = mem_alloc(sizeof(*connection));
	pthread_t thread;

	*connection = (struct helper_connection){ program, message->fds[0] };
	if (pthread_create(&thread, NULL, serve, connection) != 0) {
		free(connection);
		return;
	}
	message->fds[0] = -1;
	pthread_detach(thread);
}

int helper_end_with_supervisor(struct error *err)
{
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
		return error_errno(err, "cannot tie the process to its supervisor");
	return 0;
}

int helper_confine(const struct confinement *confinement, struct error *err)
{
	return helper_end_with_supervisor(err) < 0 ? -1 : confine(confinement, err);
}

void helper_main(const struct helper_program *program)
{
	struct message message = { 0 };
	struct error err;

	signal(SIGPIPE, SIG_IGN);
	if (message_receive(STDIN_FILENO, &message, &err) < 0)
		_exit(error_report(&err));
	if (program->set_up(program->arg, &message, &err) < 0 ||
	    message_send(STDIN_FILENO, &(struct message){ .kind = HELPER_READY }, &err) < 0) {
		message_send_error(STDIN_FILENO, &err);
		_exit(EXIT_ERROR);
	}
	while (message_receive(STDIN_FILENO, &message, &err) == 0 && message.fd_count == 1)
		start_thread(program, &message);
	_exit(0);
}
