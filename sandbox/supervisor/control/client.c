#include "sandbox/plan/command_env.h"
#include "sandbox/supervisor/control.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

bool control_is_present(void)
{
	return getenv(CONTROL_SOCKET_VARIABLE);
}

static int connect_to_supervisor(struct error *err)
{
	const char *name = getenv(CONTROL_SOCKET_VARIABLE);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t len = name ? strlen(name) : 0;
	int connection;

	if (!name || name[0] != '@' || len > sizeof(address.sun_path))
		return error_set(err, "this works only inside approvd run, which sets %s",
				 CONTROL_SOCKET_VARIABLE);
	memcpy(address.sun_path + 1, name + 1, len - 1);
	len += offsetof(struct sockaddr_un, sun_path);
	connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (connection < 0 ||
	    TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, (socklen_t)len))) {
		(void)error_errno(err, "cannot reach the supervisor");
		close(connection);
		return -1;
	}
	/* The supervisor admits a request by its sender, whom the kernel names only if asked in
	 * time. */
	setsockopt(connection, SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int));
	return connection;
}

int control_send(const char *name, json_t *body, const int *fds, size_t fd_count, struct error *err)
{
	int connection = connect_to_supervisor(err);
	json_t *request;

	if (connection < 0)
		return -1;
	request = json_pack("{ss sO}", "name", name, "body", body);
	if (control_message_send(connection, request, fds, fd_count, err) < 0) {
		close(connection);
		connection = -1;
	}
	json_decref(request);
	return connection;
}

json_t *control_receive(int connection, struct error *err)
{
	json_t *reply = control_message_receive(connection, NULL, NULL, err);
	json_t *body = json_incref(json_object_get(reply, "body"));
	const char *problem = doc_get_text(reply, "error");

	if (reply && !body)
		(void)error_set(err, "%s", problem ? problem : "the supervisor's reply is empty");
	json_decref(reply);
	return body;
}

json_t *control_call(const char *name, json_t *body, struct error *err)
{
	int connection = control_send(name, body, NULL, 0, err);
	json_t *reply;

	if (connection < 0)
		return NULL;
	reply = control_receive(connection, err);
	close(connection);
	return reply;
}
