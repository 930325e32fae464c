#include "sandbox/supervisor/process.h"

#include <sys/syscall.h>
#include <sys/uio.h>

/* Field numbers in proc_pid_stat(5). */
enum { STAT_PARENT = 4, STAT_START = 22, STAT_STACK = 28, STAT_ARGUMENTS = 48 };

/* While these work on a path's parent, they have a NUL in place of a slash in their argument. */
static const char *const path_cutters[] = { "mkdir", "install", "rmdir" };

int64_t process_now(void)
{
	int64_t per_second = sysconf(_SC_CLK_TCK);
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return now.tv_sec * per_second + now.tv_nsec * per_second / 1000000000;
}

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
	char text[1024], *name, *at;

	if (read_start(pid, "stat", text, sizeof(text)) < 0)
		return -1;
	name = strchr(text, '(');
	at = strrchr(text, ')');
	if (!name || !at)
		return -1;
	*at++ = '\0';
	*process = (struct process){ .pid = pid, .stopped = text_starts(at, " T") };
	text_copy(process->name, sizeof(process->name), name + 1);
	for (int field = 3; at && field <= STAT_ARGUMENTS; field++, at = strchr(at + 1, ' ')) {
		if (field == STAT_PARENT)
			process->parent = (pid_t)strtol(at, NULL, 10);
		if (field == STAT_START)
			process->start = strtoll(at, NULL, 10);
		if (field == STAT_STACK)
			process->stack = strtoull(at, NULL, 10);
		if (field == STAT_ARGUMENTS)
			process->arguments = strtoull(at, NULL, 10);
	}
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

/* The pointers on its stack say where the arguments really start; what lies between is joined. */
static void rejoin(const struct process *process, struct strlist *pieces)
{
	uint64_t *stack = mem_resize(NULL, pieces->count + 1, sizeof(*stack));
	uint64_t address = process->arguments;
	struct strlist argv = STRLIST_INIT;

	if (process_copy(process->pid, process->stack, stack,
			 (pieces->count + 1) * sizeof(*stack)) == 0 &&
	    stack[0] < pieces->count) {
		for (size_t i = 0; i < pieces->count; address += strlen(pieces->items[i++]) + 1) {
			if (i == 0 || memmem(stack + 1, stack[0] * sizeof(*stack), &address,
					     sizeof(address))) {
				strlist_add(&argv, pieces->items[i]);
				continue;
			}
			char *head = argv.items[argv.count - 1];
			argv.items[argv.count - 1] = mem_printf("%s/%s", head, pieces->items[i]);
			free(head);
		}
		strlist_release(pieces);
		*pieces = argv;
	}
	free(stack);
}

void process_argv(pid_t pid, struct strlist *argv)
{
	struct process process;

	if (process_strings(pid, "cmdline", argv) == 0 && argv->count > 0 &&
	    text_index(path_name(argv->items[0]), path_cutters, COUNT_OF(path_cutters)) >= 0 &&
	    process_read(&process, pid) == 0)
		rejoin(&process, argv);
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

static int climb(struct lineage *lineage, pid_t pid)
{
	const pid_t supervisor = getpid();
	struct process process;

	for (lineage->count = 0; pid != supervisor; pid = process.parent) {
		if (lineage->count == PROCESS_MAX_DEPTH || process_read(&process, pid) < 0)
			return -1;
		lineage->items = mem_grow(lineage->items, lineage->count, &lineage->capacity,
					  sizeof(process));
		memmove(lineage->items + 1, lineage->items, lineage->count++ * sizeof(process));
		lineage->items[0] = process;
	}
	return lineage->count > 0 ? 0 : -1;
}

int lineage_init(struct lineage *lineage, pid_t thread, struct error *err)
{
	pid_t pid = (pid_t)process_status(thread, "Tgid", 10);

	*lineage = (struct lineage){ 0 };
	/* An ancestor that ends during the climb breaks it; its children then have a new parent. */
	for (int attempt = 0; attempt < 3; attempt++)
		if (climb(lineage, pid) == 0)
			return 0;
	lineage_release(lineage);
	return error_set(err, "process %d is not in the sandbox", thread);
}

void lineage_release(struct lineage *lineage)
{
	free(lineage->items);
	*lineage = (struct lineage){ 0 };
}

bool lineage_has(const struct lineage *lineage, pid_t pid)
{
	for (size_t i = 0; i < lineage->count; i++)
		if (lineage->items[i].pid == pid)
			return true;
	return false;
}

bool process_descends(pid_t pid, pid_t ancestor)
{
	struct lineage lineage = { 0 };
	bool found = climb(&lineage, pid) == 0 && lineage_has(&lineage, ancestor);

	lineage_release(&lineage);
	return found;
}

void process_kill_tree(pid_t pid)
{
	struct dirent **entries = NULL;
	int count = scandir("/proc", &entries, NULL, NULL);
	pid_t *found = mem_alloc((size_t)(count + 1) * sizeof(*found));
	size_t found_count = 0;

	/* All are found first, since an orphan has left the tree. */
	for (int i = 0; i < count; i++) {
		found[found_count] = (pid_t)strtol(entries[i]->d_name, NULL, 10);
		found_count += process_descends(found[found_count], pid);
		free(entries[i]);
	}
	kill(pid, SIGKILL);
	while (found_count)
		kill(found[--found_count], SIGKILL);
	free(found);
	free(entries);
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

pid_t process_find_socket(const struct socket_search *search)
{
	struct dirent **entries = NULL;
	pid_t found = 0;

	if (holds_socket(search->likely, search))
		return search->likely;
	/* From the end, since the holder is most often the youngest process. */
	for (int i = scandir("/proc", &entries, NULL, NULL) - 1; i >= 0; i--) {
		pid_t pid = (pid_t)strtol(entries[i]->d_name, NULL, 10);

		if (!found && holds_socket(pid, search))
			found = pid;
		free(entries[i]);
	}
	free(entries);
	return found;
}
