/* probe-kernel WHAT [ARG]: tries one thing. Exits 0 if the kernel let it, else 1 with the cause. */
#include <errno.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <linux/keyctl.h>
#include <linux/netlink.h>
#include <linux/sched.h>
#include <pty.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <linux/filter.h>

static long make_vsock(char **args)
{
	return syscall(SYS_socket, AF_VSOCK | (args[0] ? 1UL << 32 : 0), SOCK_STREAM, 0);
}

static long make_ring(char **args)
{
	(void)args;
	return syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){ 0 });
}

static long make_key(char **args)
{
	(void)args;
	return syscall(SYS_add_key, "user", "probe", "x", 1, KEY_SPEC_THREAD_KEYRING);
}

static long make_user_namespace(char **args)
{
	struct clone_args request = { .flags = CLONE_NEWUSER };

	if (!args[0])
		return unshare(CLONE_NEWUSER);
	if (strcmp(args[0], "clone") == 0)
		return syscall(SYS_clone, CLONE_NEWUSER, 0, 0, 0, 0);
	return syscall(SYS_clone3, &request, sizeof(request));
}

/* On a descriptor that is no terminal, so only a filter answers with anything but ENOTTY. */
static long type_on_terminal(char **args)
{
	unsigned long request = strcmp(args[0], "linux") == 0 ? TIOCLINUX : TIOCSTI;
	int ends[2];

	if (pipe(ends) < 0)
		return -1;
	syscall(SYS_ioctl, ends[0], request | (args[1] ? 1UL << 32 : 0), "x");
	return errno == ENOTTY ? 0 : -1;
}

static long call_foreign_abi(char **args)
{
	long result = 20; /* getpid on i386 */

	if (strcmp(args[0], "x32") == 0)
		return syscall(SYS_getpid | 0x40000000) < 0 && errno != ENOSYS ? -1 : 0;
#ifdef __x86_64__
	__asm__ volatile("int $0x80" : "+a"(result) : : "memory", "r8", "r9", "r10", "r11");
#endif
	return result;
}

static long check_writable_mount(char **args)
{
	struct statvfs mount;

	if (statvfs(args[0], &mount) < 0)
		return -1;
	errno = EROFS;
	return mount.f_flag & ST_RDONLY ? -1 : 0;
}

static socklen_t fill_address(struct sockaddr_un *address, const char *name)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	snprintf(address->sun_path, sizeof(address->sun_path), "%s", name);
	if (name[0] == '@')
		address->sun_path[0] = '\0';
	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(name));
}

static long connect_to(char **args)
{
	struct sockaddr_un address;
	socklen_t size = fill_address(&address, args[0]);
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	return fd < 0 ? -1 : connect(fd, (struct sockaddr *)&address, size);
}

static long serve_and_connect(char **args)
{
	struct sockaddr_un address;
	socklen_t size = fill_address(&address, args[0]);
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, 1) < 0)
		return -1;
	return connect_to(args);
}

static long send_datagram(char **args)
{
	struct sockaddr_un address;
	socklen_t size = fill_address(&address, args[0]);
	int ends[2] = { socket(AF_UNIX, SOCK_DGRAM, 0) };

	if (ends[0] < 0 && socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) < 0)
		return -1;
	return sendto(ends[0], "x", 1, 0, (struct sockaddr *)&address, size);
}

static long open_pty(char **args)
{
	int master, slave;

	(void)args;
	return openpty(&master, &slave, NULL, NULL, NULL) < 0 || !ttyname(slave) ? -1 : 0;
}

/* The call fails as on an older kernel: always, or with bits, if that argument has one. */
static long run_filtered(char **argv, unsigned call, unsigned argument, unsigned bits,
			 unsigned flags)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, args) + 8 * argument),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, bits, 0, bits != 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (bits ? EINVAL : ENOSYS)),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	long listener;

	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags,
			   &(struct sock_fprog){ sizeof(steps) / sizeof(*steps), steps });
	if (listener < 0 || (flags && dup((int)listener) < 0))
		return -1;
	return execvp(argv[0], argv);
}

/* These run a command on what looks like another host. */
static long take_listener(char **args)
{
	return run_filtered(args, ~0U, 1, 0, SECCOMP_FILTER_FLAG_NEW_LISTENER);
}

static long hide_landlock(char **args)
{
	return run_filtered(args, SYS_landlock_create_ruleset, 1, 0, 0);
}

static long hide_new_mounts(char **args)
{
	return run_filtered(args, SYS_open_tree, 1, 0, 0);
}

static long hide_seccomp(char **args)
{
	return run_filtered(args, SYS_seccomp, 1, 0, 0);
}

static long hide_mount(char **args)
{
	return run_filtered(args, SYS_mount, 1, 0, 0);
}

static long hide_killable_wait(char **args)
{
	return run_filtered(args, SYS_seccomp, 1, 1 << 5, 0);
}

static long hide_unix_diag(char **args)
{
	return run_filtered(args, SYS_socket, 2, NETLINK_SOCK_DIAG, 0);
}

static const struct {
	const char *name;
	long (*run)(char **args);
} probes[] = {
	{ "vsock", make_vsock },
	{ "io_uring", make_ring },
	{ "keyring", make_key },
	{ "userns", make_user_namespace },
	{ "type", type_on_terminal },
	{ "abi", call_foreign_abi },
	{ "writable-mount", check_writable_mount },
	{ "connect", connect_to },
	{ "serve", serve_and_connect },
	{ "datagram", send_datagram },
	{ "pty", open_pty },
	{ "without-listener", take_listener },
	{ "without-landlock", hide_landlock },
	{ "without-open_tree", hide_new_mounts },
	{ "without-seccomp", hide_seccomp },
	{ "without-mount", hide_mount },
	{ "without-killable-wait", hide_killable_wait },
	{ "without-unix_diag", hide_unix_diag },
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc > 1 && i < sizeof(probes) / sizeof(*probes); i++) {
		if (strcmp(argv[1], probes[i].name) != 0)
			continue;
		if (probes[i].run(argv + 2) >= 0)
			return 0;
		perror(argv[1]);
		return 1;
	}
	return 2;
}
