#include "sandbox/supervisor/broker/connect.h"

#include "policy/base/real_path.h"
#include "sandbox/backend/sandbox.h"
#include "sandbox/supervisor/process.h"

#include <linux/magic.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/sockios.h>
#include <linux/unix_diag.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <sys/un.h>

/* Either a socket's file, or an abstract name with its leading NUL. */
struct listening_name {
	const struct stat *file;
	/* The file is on btrfs, where stat() gives another device than the kernel's list does. */
	bool any_device;
	const char *abstract;
	size_t len;
};

/* From linux/un.h, which clashes with the C library's header. */
#define SIOCUNIXFILE SIOCPROTOPRIVATE

enum { KERNEL_MINOR_BITS = 20 };

static bool attribute_names(const struct rtattr *attribute, const struct listening_name *name)
{
	const struct unix_diag_vfs *file = RTA_DATA(attribute);

	if (name->abstract)
		return attribute->rta_type == UNIX_DIAG_NAME &&
		       RTA_PAYLOAD(attribute) == name->len &&
		       memcmp(RTA_DATA(attribute), name->abstract, name->len) == 0;
	/* The kernel reports 32 bits of the number, so a file with a larger one never matches. */
	return attribute->rta_type == UNIX_DIAG_VFS && file->udiag_vfs_ino == name->file->st_ino &&
	       (name->any_device ||
		file->udiag_vfs_dev == (major(name->file->st_dev) << KERNEL_MINOR_BITS |
					minor(name->file->st_dev)));
}

static ino_t match(const struct nlmsghdr *message, const struct listening_name *name)
{
	const struct unix_diag_msg *socket = NLMSG_DATA(message);
	const struct rtattr *attribute = (const struct rtattr *)(socket + 1);
	long left = (long)message->nlmsg_len - (long)NLMSG_LENGTH(sizeof(*socket));

	for (; RTA_OK(attribute, left); attribute = RTA_NEXT(attribute, left))
		if (attribute_names(attribute, name))
			return socket->udiag_ino;
	return 0;
}

static bool has_inode(int socket, const void *inode)
{
	struct stat stat;

	return fstat(socket, &stat) == 0 && stat.st_ino == *(const ino_t *)inode;
}

/* Sockets of several types can share an abstract name, and files an inode number: all count. */
static bool read_dump(int diag, const struct listening_name *name, pid_t holder)
{
	struct nlmsghdr messages[8192 / sizeof(struct nlmsghdr)];
	ino_t inode = 0;
	const struct socket_search search = { has_inode, &inode, holder, 0 };
	bool found = false;
	ssize_t left;

	while ((left = recv(diag, messages, sizeof(messages), 0)) > 0) {
		for (struct nlmsghdr *at = messages; NLMSG_OK(at, left);
		     at = NLMSG_NEXT(at, left)) {
			if (at->nlmsg_type != SOCK_DIAG_BY_FAMILY)
				return found && at->nlmsg_type == NLMSG_DONE;
			inode = match(at, name);
			if (inode && holder && !process_find_socket(&search))
				return false;
			found = found || inode;
		}
	}
	return false;
}

/*
 * Asks the kernel's unix_diag module what listens in the sandbox's network namespace. Where that is
 * the host's, name a holder: it or a descendant must hold each match. False if the kernel cannot
 * say.
 */
static bool is_listed(struct sandbox *sandbox, const struct listening_name *name, pid_t holder)
{
	const struct {
		struct nlmsghdr header;
		struct unix_diag_req body;
	} request = {
		{ .nlmsg_len = sizeof(request),
		  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
		  .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP },
		{ .sdiag_family = AF_UNIX,
		  .udiag_states = 1 << TCP_LISTEN,
		  .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_VFS },
	};
	int diag = sandbox_socket(sandbox, AF_NETLINK, SOCK_DGRAM, NETLINK_SOCK_DIAG);

	if (diag < 0)
		return false;
	bool found = send(diag, &request, sizeof(request), 0) == sizeof(request) &&
		     read_dump(diag, name, holder);
	close(diag);
	return found;
}

/* The kernel gives a socket's file to the owner of its network namespace: the supervisor. */
static bool is_bound_to(int socket, const void *arg)
{
	const struct stat *file = arg;
	struct stat bound;
	int domain = 0, listens = 0, fd;

	getsockopt(socket, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){ sizeof(domain) });
	getsockopt(socket, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){ sizeof(listens) });
	fd = domain == AF_UNIX && listens ? ioctl(socket, SIOCUNIXFILE) : -1;
	if (fd < 0)
		return false;
	bool same = fstat(fd, &bound) == 0 && bound.st_dev == file->st_dev &&
		    bound.st_ino == file->st_ino;
	close(fd);
	return same;
}

#define NAME_OFFSET offsetof(struct sockaddr_un, sun_path)

struct connect_call {
	const struct trapped_call *call;
	int socket;
	struct sandbox *sandbox;
	const struct plan *plan;
	struct buf *refused;
};

static int connect_to(const struct connect_call *attempt, const void *address, size_t len)
{
	return connect(attempt->socket, address, (socklen_t)len) < 0 ? -errno : 0;
}

static bool may_reach_file(const struct connect_call *attempt, const char *path, int fd,
			   const struct stat *file)
{
	struct sandbox *sandbox = attempt->sandbox;
	const struct socket_search search = { is_bound_to, file, sandbox->init, 0 };
	struct listening_name name = { .file = file };
	struct statfs system;

	if (plan_allows_socket(attempt->plan, path))
		return true;
	/* The list is quick. Going through the processes works without it, on any file system. */
	if (attempt->plan->network != PLAN_NETWORK_HOST)
		return is_listed(sandbox, &name, 0) ||
		       (file->st_uid == geteuid() && process_find_socket(&search));
	/* The inode number alone is a weaker sign, so it counts only where the sandbox can bind. */
	name.any_device = fstatfs(fd, &system) == 0 && system.f_type == BTRFS_SUPER_MAGIC &&
			  plan_access(attempt->plan, path) == PLAN_WRITE;
	return is_listed(sandbox, &name, sandbox->init);
}

static int connect_file(const struct connect_call *attempt, const char *name)
{
	struct call_path given = { .folder = AT_FDCWD };
	struct sockaddr_un pinned = { .sun_family = AF_UNIX };
	char *text, *path;
	struct stat file;
	int fd, rc;

	text_copy(given.text, sizeof(given.text), name);
	text = call_absolute_path(attempt->call, &given);
	path = text ? real_path_in_root(attempt->sandbox->root, text, true) : NULL;
	fd = path ? path_open(attempt->sandbox->root, path) : -1;
	if (fd < 0 || fstat(fd, &file) < 0) {
		rc = -ENOENT;
	} else if (!S_ISSOCK(file.st_mode)) {
		rc = -ECONNREFUSED;
	} else if (may_reach_file(attempt, path, fd, &file)) {
		process_fd_path(fd, pinned.sun_path);
		rc = connect_to(attempt, &pinned, sizeof(pinned));
	} else {
		buf_add_text(attempt->refused, path);
		/* Programs clear away a socket whose server has gone only on this error. */
		rc = plan_access(attempt->plan, path) == PLAN_WRITE ? -ECONNREFUSED : -EACCES;
	}
	fd_close(fd);
	free(path);
	free(text);
	return rc;
}

/* Abstract names belong to a network namespace, and the socket is in the sandbox's. */
static int connect_abstract(const struct connect_call *attempt, const char *name, size_t len)
{
	const char *control = attempt->sandbox->control_name;

	if (attempt->plan->network != PLAN_NETWORK_HOST ||
	    (len == strlen(control) && memcmp(name + 1, control + 1, len - 1) == 0) ||
	    is_listed(attempt->sandbox, &(struct listening_name){ .abstract = name, .len = len },
		      attempt->sandbox->init))
		return connect_to(attempt, attempt->call->bytes, attempt->call->byte_count);
	buf_add_char(attempt->refused, '@');
	text_repair(attempt->refused, name + 1, len - 1);
	return -EPERM;
}

static int connect_unix(const struct connect_call *attempt)
{
	const struct trapped_call *call = attempt->call;
	const struct sockaddr *address = call->bytes;
	const char *name = (const char *)call->bytes + NAME_OFFSET;

	if (call->byte_count <= NAME_OFFSET || call->byte_count > sizeof(struct sockaddr_un) ||
	    address->sa_family != AF_UNIX)
		return -EINVAL;
	if (name[0])
		return connect_file(attempt, name);
	return connect_abstract(attempt, name, call->byte_count - NAME_OFFSET);
}

static int connect_internet(const struct connect_call *attempt)
{
	const struct trapped_call *call = attempt->call;
	int rc = connect_to(attempt, call->bytes, call->byte_count);
	char host[NI_MAXHOST], port[NI_MAXSERV];

	if (rc == -ENETUNREACH && attempt->plan->network != PLAN_NETWORK_HOST &&
	    getnameinfo(call->bytes, (socklen_t)call->byte_count, host, sizeof(host), port,
			sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV) == 0)
		buf_printf(attempt->refused, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
	return rc;
}

int connect_for(const struct trapped_call *call, struct sandbox *sandbox, const struct plan *plan,
		struct buf *refused)
{
	pid_t pid = (pid_t)process_status(call->thread, "Tgid", 10);
	int fd = process_take_fd(pid, (int)call->numbers[0]), domain = 0, rc;
	const struct connect_call attempt = { call, fd, sandbox, plan, refused };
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
