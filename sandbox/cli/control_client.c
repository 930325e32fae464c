#include "sandbox/cli/commands.h"
#include "sandbox/plan/plan.h"

#include <sys/un.h>

int control_client_send(const struct message *request, struct error *err)
{
	const char *name = getenv(CONTROL_SOCKET_VARIABLE);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t len = name ? strlen(name) : 0;

	if (!name || name[0] != '@' || len > sizeof(address.sun_path))
		return error_set(err, "this works only inside approvd run, which sets %s",
				 CONTROL_SOCKET_VARIABLE);
	memcpy(address.sun_path + 1, name + 1, len - 1);
	len += offsetof(struct sockaddr_un, sun_path);
	int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	/* The supervisor admits a request by its sender, whom the kernel names only if asked. */
	setsockopt(connection, SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int));
	if (connection < 0 ||
	    TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, (socklen_t)len)))
		(void)error_errno(err, "cannot reach the supervisor");
	else if (message_send(connection, request, err) == 0)
		return connection;
	close(connection);
	return -1;
}
