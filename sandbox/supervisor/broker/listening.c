#include "sandbox/supervisor/broker/listening.h"

#include "sandbox/backend/sandbox.h"

#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { KERNEL_MINOR_BITS = 20 };

static bool attribute_names(const struct rtattr *attribute, const struct listening_name *name)
{
	const struct unix_diag_vfs *file = RTA_DATA(attribute);

	if (!name->file)
		return attribute->rta_type == UNIX_DIAG_NAME &&
		       RTA_PAYLOAD(attribute) == name->len &&
		       memcmp(RTA_DATA(attribute), name->abstract, name->len) == 0;
	/* The kernel reports 32 bits of the number, so a file with a larger one never matches. */
	return attribute->rta_type == UNIX_DIAG_VFS && file->udiag_vfs_ino == name->file->st_ino &&
	       file->udiag_vfs_dev ==
		       (major(name->file->st_dev) << KERNEL_MINOR_BITS | minor(name->file->st_dev));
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

static ino_t read_dump(int diag, const struct listening_name *name)
{
	struct nlmsghdr messages[8192 / sizeof(struct nlmsghdr)];
	ssize_t left;

	while ((left = recv(diag, messages, sizeof(messages), 0)) > 0) {
		for (struct nlmsghdr *at = messages; NLMSG_OK(at, left);
		     at = NLMSG_NEXT(at, left)) {
			ino_t inode;

			if (at->nlmsg_type != SOCK_DIAG_BY_FAMILY)
				return 0;
			inode = match(at, name);
			if (inode)
				return inode;
		}
	}
	return 0;
}

ino_t listening_find(struct sandbox *sandbox, const struct listening_name *name)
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
	ino_t inode = 0;

	if (diag < 0)
		return 0;
	if (send(diag, &request, sizeof(request), 0) == sizeof(request))
		inode = read_dump(diag, name);
	close(diag);
	return inode;
}
