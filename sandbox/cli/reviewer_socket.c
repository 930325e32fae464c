#include "sandbox/cli/reviewer_socket.h"

#include "policy/base/program.h"

#include <sys/file.h>
#include <sys/un.h>

enum { NAME_DIGITS = 32 };

struct socket_address {
	int folder;
	char name[HASH_HEX_SIZE];
	struct sockaddr_un un;
};

static int open_folder(const char *path, struct error *err)
{
	struct stat status;

	if (path_make_folders(path, err) < 0)
		return -1;
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return error_errno(err, "cannot open %s", path);
	/* Whoever could put a socket there could answer with an allow. */
	if (fstat(fd, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & 077))
		return fd;
	close(fd);
	return error_set(err, "%s must belong to you and be closed to others (mode 700)", path);
}

static int address_init(struct socket_address *address, const struct reviewer_socket *reviewer,
			struct error *err)
{
	struct hash hash;

	*address = (struct socket_address){ .folder = open_folder(reviewer->folder, err),
					    .un.sun_family = AF_UNIX };
	if (address->folder < 0)
		return -1;
	hash_init(&hash);
	hash_add_field(&hash, reviewer->key);
	stamp_file(&hash, reviewer->program);
	stamp_config(&hash, reviewer->config_file);
	/* A confined reviewer cannot open a file that has been replaced. */
	for (size_t i = 0; i < reviewer->ca_files.count; i++)
		stamp_file(&hash, reviewer->ca_files.items[i]);
	hash_finish(&hash, address->name);
	address->name[NAME_DIGITS] = '\0';
	/* sun_path holds 108 bytes, and the folder's own path may be longer. */
	snprintf(address->un.sun_path, sizeof(address->un.sun_path), "/proc/self/fd/%d/%s",
		 address->folder, address->name);
	return 0;
}

static int connect_to(const struct socket_address *address, struct error *err)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd >= 0 && TEMP_FAILURE_RETRY(connect(fd, (const struct sockaddr *)&address->un,
						  sizeof(address->un))) == 0)
		return fd;
	error_errno(err, "cannot connect to the local reviewer");
	close(fd);
	return -1;
}

static int listen_at(const struct socket_address *address, struct error *err)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	unlinkat(address->folder, address->name, 0);
	if (fd >= 0 && bind(fd, (const struct sockaddr *)&address->un, sizeof(address->un)) == 0 &&
	    listen(fd, SOMAXCONN) == 0)
		return fd;
	error_errno(err, "cannot make the local reviewer's socket");
	close(fd);
	return -1;
}

/* It gets the listening socket as stdin, and nothing else of ours but the environment. */
static int start(const struct reviewer_socket *reviewer, const struct socket_address *address,
		 int report, struct error *err)
{
	struct strlist argv = STRLIST_INIT;
	int listening = listen_at(address, err);
	pid_t pid;

	if (listening < 0)
		return -1;
	strlist_add(&argv, reviewer->program);
	strlist_add(&argv, "local");
	strlist_take(&argv, mem_printf("--socket=%s/%s", reviewer->folder, address->name));
	strlist_add_all(&argv, reviewer->args.items);
	int rc = program_spawn(&pid, argv.items, reviewer->environment.items,
			       (int[]){ listening, report, report }, "/", err);
	/* It forks at once, and the child is the reviewer. */
	if (rc == 0)
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	strlist_release(&argv);
	close(listening);
	return rc;
}

/* A reviewer that is ready says so with a NUL. Anything else is why it is not. */
static int await_ready(int report, struct error *err)
{
	const struct timeval timeout = { .tv_sec = REVIEWER_START_SECONDS };
	char text[sizeof(err->text)] = "";
	size_t len = 0;
	ssize_t got;

	setsockopt(report, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	while ((got = TEMP_FAILURE_RETRY(read(report, text + len, sizeof(text) - 1 - len))) > 0) {
		len += (size_t)got;
		if (text[len - 1] == '\0')
			return 0;
	}
	if (len > 0)
		return error_set(err, "%.*s", (int)(len - (text[len - 1] == '\n')), text);
	return error_set(err, "the local reviewer %s",
			 got < 0 ? "did not start in time" : "ended as it started");
}

static int connect_or_start(const struct reviewer_socket *reviewer,
			    const struct socket_address *address, struct error *err)
{
	bool started = false;
	int report[2], fd;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, report) < 0)
		return error_errno(err, "cannot start the local reviewer");
	/* Where locks fail, a race costs a second reviewer and nothing else. */
	TEMP_FAILURE_RETRY(flock(address->folder, LOCK_EX));
	fd = connect_to(address, err);
	if (fd < 0)
		started = start(reviewer, address, report[1], err) == 0;
	flock(address->folder, LOCK_UN);
	close(report[1]);
	if (started && await_ready(report[0], err) == 0)
		fd = connect_to(address, err);
	close(report[0]);
	return fd;
}

int reviewer_socket_connect(const struct reviewer_socket *reviewer, struct error *err)
{
	struct socket_address address;

	if (address_init(&address, reviewer, err) < 0)
		return -1;
	int fd = connect_to(&address, err);
	if (fd < 0)
		fd = connect_or_start(reviewer, &address, err);
	close(address.folder);
	/* Checked last, so that a file that went while the reviewer was starting counts too. */
	if (fd >= 0 && config_check_files(&reviewer->found_files, err) < 0) {
		close(fd);
		return -1;
	}
	return fd;
}
