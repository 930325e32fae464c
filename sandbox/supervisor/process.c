#include "sandbox/supervisor/process.h"

#include <netinet/in.h>
#include <sys/syscall.h>
#include <sys/uio.h>

/* Field numbers in proc_pid_stat(5). */
enum {
	STAT_PARENT = 4,
	STAT_FLAGS = 9,
	STAT_THREADS = 20,
	STAT_START = 22,
	STAT_CODE = 26,
	STAT_STACK = 28,
	STAT_ARGUMENTS = 48,
	STAT_ARGUMENTS_END = 49,
};
enum { FLAG_FORKED_WITHOUT_EXEC = 0x40 };

static int read_start(pid_t pid, const char *name, char *text, size_t size)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -1;
	ssize_t len = read(fd, text, size - 1);
	close(fd);
	if (len <= 0)
		return -1;
	text[len] = '\0';
	return 0;
}

int process_read(struct process *process, pid_t pid)
{
	uint64_t fields[STAT_ARGUMENTS_END + 1] = { 0 };
	char text[1024], *name, *at;

	if (read_start(pid, "stat", text, sizeof(text)) < 0)
		return -1;
	name = strchr(text, '(');
	at = strrchr(text, ')');
	if (!name || !at)
		return -1;
	*at++ = '\0';
	const int state = at[0] ? (unsigned char)at[1] : 0;
	for (size_t field = 3; at && field < COUNT_OF(fields); field++, at = strchr(at + 1, ' '))
		fields[field] = strtoull(at, NULL, 10);
	*process = (struct process){
		.pid = pid,
		.parent = (pid_t)fields[STAT_PARENT],
		.stopped = state == 'T',
		.busy = state == 'R' || state == 'D',
		.has_execed = !(fields[STAT_FLAGS] & FLAG_FORKED_WITHOUT_EXEC),
		.has_threads = fields[STAT_THREADS] > 1,
		.start = (int64_t)fields[STAT_START],
		.code = fields[STAT_CODE],
		.stack = fields[STAT_STACK],
		.arguments = fields[STAT_ARGUMENTS],
		.arguments_end = fields[STAT_ARGUMENTS_END],
	};
	text_copy(process->name, sizeof(process->name), name + 1);
	return 0;
}

/* The addresses come from the thread, since a leader that has ended has none. */
int process_read_leader(struct process *process, pid_t thread)
{
	struct process leader;

	if (process_read(process, thread) < 0)
		return -1;
	pid_t pid = process->has_threads ? (pid_t)process_status(thread, "Tgid", 10) : thread;
	if (pid == thread)
		return 0;
	if (process_read(&leader, pid) < 0)
		return -1;
	process->pid = pid;
	process->start = leader.start;
	return 0;
}

long process_status(pid_t pid, const char *key, int base)
{
	char text[512], label[32];

	snprintf(label, sizeof(label), "\n%s:", key);
	if (read_start(pid, "status", text, sizeof(text)) < 0)
		return -1;
	const char *at = strstr(text, label);
	return at ? strtol(at + strlen(label), NULL, base) : -1;
}

char *process_link(pid_t pid, const char *name)
{
	char path[64], target[PATH_MAX];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	ssize_t len = readlink(path, target, sizeof(target));
	if (len <= 0 || (size_t)len == sizeof(target))
		return NULL;
	return mem_strndup(target, (size_t)len);
}

const char *process_fd_path(int fd, char path[PROCESS_FD_PATH_SIZE])
{
	snprintf(path, PROCESS_FD_PATH_SIZE, "/proc/self/fd/%d", fd);
	return path;
}

int process_strings(pid_t pid, const char *name, struct strlist *list)
{
	struct buf bytes = BUF_INIT;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	int rc = buf_read_file(&bytes, path, PROCESS_MAX_ARGV_BYTES, ERROR_IGNORED);
	for (size_t at = 0; rc == 0 && at < bytes.len; at += strlen(bytes.data + at) + 1)
		strlist_add(list, bytes.data + at);
	buf_release(&bytes);
	return rc;
}

int process_copy(pid_t pid, uint64_t address, void *to, size_t len)
{
	struct iovec local = { to, len }, remote = { (void *)(uintptr_t)address, len };

	return process_vm_readv(pid, &local, 1, &remote, 1, 0) == (ssize_t)len ? 0 : -1;
}

int process_read_arguments(const struct process *process, struct buf *bytes)
{
	const uint64_t len = process->arguments_end - process->arguments;

	if (len > PROCESS_MAX_ARGV_BYTES ||
	    process_copy(process->pid, process->arguments, buf_reserve(bytes, len), len) < 0)
		return -1;
	buf_set_len(bytes, len);
	return 0;
}

int process_take_fd(pid_t pid, int fd)
{
	int handle = (int)syscall(SYS_pidfd_open, pid, 0);

	if (handle < 0)
		return -1;
	int copy = (int)syscall(SYS_pidfd_getfd, handle, fd, 0);
	fd_close(handle);
	return copy;
}

static int climb(pid_t pid, pid_t ancestor)
{
	const pid_t supervisor = getpid();
	struct process process;
	bool found = false;

	for (int depth = 0; pid != supervisor; pid = process.parent) {
		if (depth++ == PROCESS_MAX_DEPTH || process_read(&process, pid) < 0)
			return -1;
		found |= pid == ancestor;
	}
	return found;
}

bool process_descends(pid_t pid, pid_t ancestor)
{
	return climb(pid, ancestor) > 0;
}

void process_each(void (*visit)(pid_t pid, void *arg), void *arg)
{
	struct dirent **entries = NULL;

	for (int i = scandir("/proc", &entries, NULL, NULL) - 1; i >= 0; i--) {
		pid_t pid = (pid_t)strtol(entries[i]->d_name, NULL, 10);

		if (pid > 0)
			visit(pid, arg);
		free(entries[i]);
	}
	free(entries);
}

struct process_list {
	struct process *items;
	size_t count, capacity;
};

static void add_process(pid_t pid, void *arg)
{
	struct process_list *list = arg;

	list->items = mem_grow(list->items, list->count, &list->capacity, sizeof(*list->items));
	list->count += process_read(&list->items[list->count], pid) == 0;
}

/* A parent first, or it would go on with its next step. */
static void kill_from(const struct process_list *list, pid_t pid)
{
	kill(pid, SIGKILL);
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i].parent == pid)
			kill_from(list, list->items[i].pid);
}

void process_kill_tree(pid_t pid)
{
	struct process_list list = { 0 };

	/* All are read first, since an orphan has left the tree. */
	process_each(add_process, &list);
	kill_from(&list, pid);
	free(list.items);
}

static bool fd_matches(pid_t pid, long number, const struct socket_search *search)
{
	int fd = process_take_fd(pid, (int)number);
	bool found = fd >= 0 && search->matches(fd, search->arg);

	fd_close(fd);
	return found;
}

static bool holds_socket(pid_t pid, const struct socket_search *search)
{
	const struct dirent *entry;
	bool found = false;
	char path[64], kind[sizeof("socket:") - 1];

	if (pid <= 0 || !process_descends(pid, search->ancestor ? search->ancestor : pid))
		return false;
	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	DIR *folder = opendir(path);
	if (!folder) {
		/* One that is not dumpable, such as ssh-agent, hides the list but not the files. */
		for (long fd = process_status(pid, "FDSize", 10) - 1; !found && fd >= 0; fd--)
			found = fd_matches(pid, fd, search);
		return found;
	}
	while (!found && (entry = readdir(folder)))
		found = readlinkat(dirfd(folder), entry->d_name, kind, sizeof(kind)) ==
				sizeof(kind) &&
			memcmp(kind, "socket:", sizeof(kind)) == 0 &&
			fd_matches(pid, strtol(entry->d_name, NULL, 10), search);
	closedir(folder);
	return found;
}

struct holder_search {
	const struct socket_search *socket;
	pid_t found;
};

static void try_as_holder(pid_t pid, void *arg)
{
	struct holder_search *search = arg;

	if (!search->found && holds_socket(pid, search->socket))
		search->found = pid;
}

pid_t process_find_socket(const struct socket_search *search)
{
	struct holder_search holder = { search, 0 };

	if (holds_socket(search->likely, search))
		return search->likely;
	process_each(try_as_holder, &holder);
	return holder.found;
}

/* As IPv6, since a client may reach an IPv4 listener through an IPv6 socket. */
struct end {
	struct in6_addr address;
	uint32_t port;
};

static int read_end(int socket, bool of_peer, struct end *end)
{
	union {
		struct sockaddr any;
		struct sockaddr_in four;
		struct sockaddr_in6 six;
	} name = { .six = { 0 } };
	socklen_t len = sizeof(name);

	if ((of_peer ? getpeername : getsockname)(socket, &name.any, &len) < 0)
		return -1;
	*end = (struct end){ name.six.sin6_addr, name.six.sin6_port };
	if (name.any.sa_family == AF_INET)
		end->address = (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff),
								 name.four.sin_addr.s_addr } };
	return name.any.sa_family == AF_INET || name.any.sa_family == AF_INET6 ? 0 : -1;
}

static bool is_other_end(int socket, const void *ours)
{
	struct end theirs[2];

	return read_end(socket, true, &theirs[0]) == 0 &&
	       read_end(socket, false, &theirs[1]) == 0 &&
	       memcmp(theirs, ours, sizeof(theirs)) == 0;
}

pid_t process_find_peer(int connection, pid_t likely)
{
	struct end ours[2];
	const struct socket_search search = { is_other_end, ours, 0, likely };

	return read_end(connection, false, &ours[0]) == 0 &&
			       read_end(connection, true, &ours[1]) == 0
		       ? process_find_socket(&search)
		       : 0;
}
