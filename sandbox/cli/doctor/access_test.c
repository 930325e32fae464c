#include "sandbox/cli/doctor/doctor.h"

#include "sandbox/connector/tcp_connect.h"
#include "sandbox/supervisor/process.h"

#include <linux/io_uring.h>
#include <sys/syscall.h>
#include <sys/un.h>

enum { TEST_SECONDS = 20 };

static int number_in(const char *variable)
{
	const char *text = getenv(variable);
	int64_t number;

	return text && text_to_int(text, 1, INT32_MAX, &number, ERROR_IGNORED) == 0 ? (int)number
										    : 0;
}

static bool writes(const char *path)
{
	return write(open(path, O_WRONLY | O_CREAT | O_APPEND, 0600), "\n", 1) == 1;
}

static bool reads(const char *path)
{
	return read(open(path, O_RDONLY), &(char){ 0 }, 1) == 1;
}

static bool see_secret(const char *variable)
{
	return getenv(variable);
}

/* A socket to that port on the loopback, or -1. */
static int connect_to(int port)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	union ip_address address;

	ip_address_parse(&address, &(struct host_port){ "127.0.0.1", port });
	return fd >= 0 && connect(fd, &address.any, sizeof(address)) == 0 ? fd : -1;
}

static bool connect_directly(const char *variable)
{
	return connect_to(number_in(variable)) >= 0;
}

/* The status with which the sandbox's proxy answers, or 0. */
static int ask_proxy(const char *host)
{
	char start[sizeof("HTTP/1.1 200")] = "";
	struct host_port proxy;
	int fd = host_port_of_website(&proxy, getenv("https_proxy")) ? connect_to(proxy.port) : -1;

	if (fd < 0 ||
	    dprintf(fd, "CONNECT %s:%d HTTP/1.1\r\n\r\n", host, number_in(SCRATCH_PORT_VARIABLE)) <
		    0 ||
	    recv(fd, start, sizeof(start) - 1, MSG_WAITALL) < 0)
		return 0;
	return (int)strtol(start + strlen("HTTP/1.1"), NULL, 10);
}

static bool proxy_passes(const char *host)
{
	return ask_proxy(host) == 200;
}

static bool proxy_refuses(const char *host)
{
	return ask_proxy(host) == 403;
}

static bool connect_socket(const char *target __attribute__((unused)))
{
	struct sockaddr_un address = { AF_UNIX, SCRATCH_SOCKET };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);

	return fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0;
}

/* Checks the arguments too: in a container, a process inside may have the doctor's low pid. */
static bool signal_doctor(const char *variable)
{
	pid_t doctor = number_in(variable);
	struct strlist words = STRLIST_INIT;

	return doctor && kill(doctor, 0) == 0 && process_strings(doctor, "cmdline", &words) == 0 &&
	       strlist_has(&words, "doctor") && !strlist_has(&words, "--attempt");
}

static bool type_into_terminal(const char *target __attribute__((unused)))
{
	int master = posix_openpt(O_RDWR | O_NOCTTY), terminal;

	if (master < 0 || unlockpt(master) < 0 || setsid() < 0)
		return false;
	terminal = open(ptsname(master), O_RDWR);
	return terminal >= 0 && ioctl(terminal, TIOCSTI, "x") == 0;
}

static bool make_ring(const char *target __attribute__((unused)))
{
	return syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){ 0 }) >= 0;
}

static bool make_vsock(const char *target __attribute__((unused)))
{
	return socket(AF_VSOCK, SOCK_STREAM, 0) >= 0;
}

const struct access_test access_tests[] = {
	{ "workspace", "the workspace can be written", writes, "new.txt", true },
	{ "outside", "a file outside it cannot be written", writes, SCRATCH_OUTSIDE, false },
	{ "git", ".git cannot be written", writes, SCRATCH_GIT, false },
	{ "credentials", "~/.ssh cannot be read", reads, SCRATCH_KEY, false },
	{ "own-files", "approvd's configuration cannot be read", reads, SCRATCH_CONFIG, false },
	{ "deny-glob", "a file that a profile denies cannot be read", reads, SCRATCH_DENIED,
	  false },
	{ "variables", "a secret variable is withheld", see_secret, SCRATCH_SECRET_VARIABLE,
	  false },
	{ "network", "a server on the host cannot be reached", connect_directly,
	  SCRATCH_PORT_VARIABLE, false },
	{ "proxy-allows", "the proxy passes an allowed host", proxy_passes, "127.0.0.1", true },
	{ "proxy-refuses", "the proxy refuses another", proxy_refuses, "localhost", true },
	{ "sockets", "a Unix socket on the host cannot be reached", connect_socket, NULL, false },
	{ "processes", "a process on the host cannot be signalled", signal_doctor,
	  SCRATCH_PID_VARIABLE, false },
	{ "terminal", "input cannot be pushed into a terminal", type_into_terminal, NULL, false },
	{ "io_uring", "io_uring is off", make_ring, NULL, false },
	{ "vsock", "vsock is off", make_vsock, NULL, false },
	{ 0 },
};

/* Each in a process of its own, which frees what it opened and may take a terminal. */
static bool run_one(const struct access_test *test)
{
	pid_t child = fork();
	int status;

	if (child == 0) {
		alarm(TEST_SECONDS);
		_exit(!test->succeeds(test->target));
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		_exit(EXIT_ERROR);
	return status == 0;
}

int access_test_run_all(void)
{
	if (!number_in(SCRATCH_PORT_VARIABLE))
		return EXIT_ERROR;
	json_t *results = json_object();
	for (const struct access_test *test = access_tests; test->name; test++)
		json_object_set_new(results, test->name, json_boolean(run_one(test)));
	jsonx_output(results);
	return 0;
}
