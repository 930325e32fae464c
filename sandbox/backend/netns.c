#include "sandbox/backend/netns.h"

#include <errno.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* glibc's other name for clone(). ThreadSanitizer takes any call of clone() for a fork. */
extern __typeof__(clone) __clone; /* NOLINT(*reserved-identifier,cert-dcl*) */

/* It borrows its parent's thread-local data, so it stays clear of the sanitizers and of libc. */
__attribute__((no_sanitize("address", "thread"))) static int make(void *arg)
{
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK };
	struct netns *netns = arg;
	long fd = syscall(SYS_unshare, CLONE_NEWNET);

	if (fd == 0)
		fd = syscall(SYS_socket, AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd >= 0 && syscall(SYS_ioctl, fd, SIOCSIFFLAGS, &loopback) == 0)
		netns->fd = (int)syscall(SYS_ioctl, fd, SIOCGSKNS);
	return errno;
}

int netns_begin(struct netns *netns)
{
	netns->fd = -1;
	netns->helper =
		__clone(make, netns->stack + sizeof(netns->stack), CLONE_VM | CLONE_FILES, netns);
	return netns->helper < 0 ? -1 : 0;
}

int netns_enter(struct netns *netns)
{
	int status;

	if (waitpid(netns->helper, &status, __WALL) < 0)
		return -1;
	errno = WEXITSTATUS(status);
	return netns->fd < 0 ? -1 : setns(netns->fd, CLONE_NEWNET);
}
