#include "sandbox/supervisor/broker/listening.h"

#include "sandbox/backend/sandbox.h"
#include "sandbox/supervisor/process.h"

#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/sockios.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <unistd.h>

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

/* Asks the kernel's unix_diag module. With a holder, it or a descendant must hold each match. */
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
	bool found;

	if (diag < 0)
		return false;
	found = send(diag, &request, sizeof(request), 0) == sizeof(request) &&
		read_dump(diag, name, holder);
	close(diag);
	return found;
}

/* The kernel gives a socket's file to whoever owns its network namespace, as the supervisor does.
 */
static bool is_bound_to(int socket, const void *arg)
{
	const struct stat *file = arg;
	struct stat bound;
	int domain = 0, listens = 0, fd;
	bool same;

	getsockopt(socket, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){ sizeof(domain) });
	getsockopt(socket, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){ sizeof(listens) });
	fd = domain == AF_UNIX && listens ? ioctl(socket, SIOCUNIXFILE) : -1;
	if (fd < 0)
		return false;
	same = fstat(fd, &bound) == 0 && bound.st_dev == file->st_dev &&
	       bound.st_ino == file->st_ino;
	close(fd);
	return same;
}

/* The list is quick. Going through the processes works on any file system, and without it. */
bool listening_in_namespace(struct sandbox *sandbox, const struct stat *file)
{
	const struct socket_search search = { is_bound_to, file, sandbox->init, 0 };

	return is_listed(sandbox, &(struct listening_name){ .file = file }, 0) ||
	       (file->st_uid == geteuid() && process_find_socket(&search));
}

bool listening_held_inside(struct sandbox *sandbox, const struct listening_name *name)
{
	return is_listed(sandbox, name, sandbox->init);
}
