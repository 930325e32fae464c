#include "sandbox/supervisor/broker/connect.h"

#include "policy/base/path.h"
#include "policy/base/real_path.h"
#include "policy/base/text.h"
#include "sandbox/backend/sandbox.h"
#include "sandbox/supervisor/broker/listening.h"
#include "sandbox/supervisor/process.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/statfs.h>
#include <sys/un.h>
#include <unistd.h>

#define NAME_OFFSET offsetof(struct sockaddr_un, sun_path)

struct attempt {
	const struct call *call;
	int socket;
	struct sandbox *sandbox;
	const struct view *view;
	const struct plan *plan;
	struct buf *refused;
};

static int connect_to(const struct attempt *attempt, const void *address, size_t len)
{
	return connect(attempt->socket, address, (socklen_t)len) < 0 ? -errno : 0;
}

static bool may_reach_file(const struct attempt *attempt, const char *path, int fd,
			   const struct stat *file)
{
	struct listening_name name = { .file = file };
	struct statfs system;

	if (plan_allows_socket(attempt->plan, path))
		return true;
	if (attempt->plan->network != PLAN_NETWORK_HOST)
		return listening_in_namespace(attempt->sandbox, file);
	/* The inode number alone is a weaker sign, so it counts only where the sandbox can bind. */
	name.any_device = fstatfs(fd, &system) == 0 && system.f_type == BTRFS_SUPER_MAGIC &&
			  plan_access(attempt->plan, path) == PLAN_WRITE;
	return listening_held_inside(attempt->sandbox, &name);
}

static int connect_file(const struct attempt *attempt, const char *name)
{
	struct call_path given = { .folder = AT_FDCWD };
	struct sockaddr_un pinned = { .sun_family = AF_UNIX };
	char *text, *path;
	struct stat file;
	int fd, rc;

	text_copy(given.text, sizeof(given.text), name);
	text = view_spell(attempt->call, &given);
	path = text ? real_path_in_root(attempt->view->root, text, true) : NULL;
	fd = path ? path_open(attempt->view->root, path) : -1;
	if (fd < 0 || fstat(fd, &file) < 0) {
		rc = -ENOENT;
	} else if (!S_ISSOCK(file.st_mode)) {
		rc = -ECONNREFUSED;
	} else if (may_reach_file(attempt, path, fd, &file)) {
		view_fd_path(fd, pinned.sun_path);
		rc = connect_to(attempt, &pinned, sizeof(pinned));
	} else {
		buf_add_text(attempt->refused, path);
		/* Programs clear away a socket whose server has gone only on this error. */
		rc = plan_access(attempt->plan, path) == PLAN_WRITE ? -ECONNREFUSED : -EACCES;
	}
	if (fd >= 0)
		close(fd);
	free(path);
	free(text);
	return rc;
}

/* Abstract names belong to a network namespace, and the socket is in the sandbox's. */
static int connect_abstract(const struct attempt *attempt, const char *name, size_t len)
{
	const char *control = attempt->sandbox->control_name;

	if (attempt->plan->network != PLAN_NETWORK_HOST ||
	    (len == strlen(control) && memcmp(name + 1, control + 1, len - 1) == 0) ||
	    listening_held_inside(attempt->sandbox,
				  &(struct listening_name){ .abstract = name, .len = len }))
		return connect_to(attempt, attempt->call->bytes, attempt->call->byte_count);
	buf_add_char(attempt->refused, '@');
	text_repair(attempt->refused, name + 1, len - 1);
	return -EPERM;
}

static int connect_unix(const struct attempt *attempt)
{
	const struct call *call = attempt->call;
	const struct sockaddr *address = call->bytes;
	const char *name = (const char *)call->bytes + NAME_OFFSET;

	if (call->byte_count <= NAME_OFFSET || call->byte_count > sizeof(struct sockaddr_un) ||
	    address->sa_family != AF_UNIX)
		return -EINVAL;
	if (name[0])
		return connect_file(attempt, name);
	return connect_abstract(attempt, name, call->byte_count - NAME_OFFSET);
}

static int connect_internet(const struct attempt *attempt)
{
	const struct call *call = attempt->call;
	int rc = connect_to(attempt, call->bytes, call->byte_count);
	char host[NI_MAXHOST], port[NI_MAXSERV];

	if (rc == -ENETUNREACH && attempt->plan->network != PLAN_NETWORK_HOST &&
	    getnameinfo(call->bytes, (socklen_t)call->byte_count, host, sizeof(host), port,
			sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV) == 0)
		buf_printf(attempt->refused, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
	return rc;
}

int connect_for(const struct call *call, struct sandbox *sandbox, const struct view *view,
		const struct plan *plan, struct buf *refused)
{
	pid_t pid = (pid_t)process_status(call->thread, "Tgid", 10);
	int fd = process_take_fd(pid, (int)call->numbers[0]), domain = 0, rc;
	const struct attempt attempt = { call, fd, sandbox, view, plan, refused };
	socklen_t len = sizeof(domain);

	if (fd < 0)
		return -errno;
	if (!call_is_waiting(call) || getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &len) < 0)
		rc = -ENOTSOCK;
	else if (domain == AF_UNIX)
		rc = connect_unix(&attempt);
	else if (domain == AF_INET || domain == AF_INET6)
		rc = connect_internet(&attempt);
	else
		rc = -EAFNOSUPPORT;
	close(fd);
	return rc;
}
