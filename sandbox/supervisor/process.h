/*
 * What /proc says about the supervisor's descendants. A process can end or change at any moment,
 * so all of this is evidence. Safe from any thread.
 */
#pragma once

enum { PROCESS_MAX_DEPTH = 1024, PROCESS_MAX_ARGV_BYTES = 8 << 20 };
enum { PROCESS_FD_PATH_SIZE = sizeof("/proc/self/fd/2147483647") };

struct process {
	pid_t pid;
	pid_t parent;
	bool stopped;
	bool busy;       /* it runs, or waits for a disk */
	bool has_execed; /* since its fork */
	bool has_threads;
	int64_t start; /* in clock ticks since the boot */
	/* Addresses, which change with each exec. They read as zero if it cannot be traced. */
	uint64_t code, stack, arguments, arguments_end;
	char name[16]; /* as the kernel keeps it: a script's own, cut to fit */
};

MUST_CHECK int process_read(struct process *process, pid_t pid);
/* The same for the process that a thread belongs to. */
MUST_CHECK int process_read_leader(struct process *process, pid_t thread);
/* The number after a key of /proc/PID/status, such as "Umask", read in this base; or -1. */
long process_status(pid_t pid, const char *key, int base);
/* The target of a link such as "cwd" or "exe", for the caller to free; or NULL. */
MUST_CHECK char *process_link(pid_t pid, const char *name);
/* The name under which calls that take no O_PATH descriptor reach our fd's file. Returns path. */
const char *process_fd_path(int fd, char path[PROCESS_FD_PATH_SIZE]);
/* Adds the strings of "cmdline" or "environ". */
MUST_CHECK int process_strings(pid_t pid, const char *name, struct strlist *list);
/* Fills an empty buffer with the memory in which the kernel put its arguments. */
MUST_CHECK int process_read_arguments(const struct process *process, struct buf *bytes);
/* Copies exactly len bytes of its memory. */
MUST_CHECK int process_copy(pid_t pid, uint64_t address, void *to, size_t len);
/* A duplicate of one of its descriptors, for the caller to close; or -1 with errno. */
MUST_CHECK int process_take_fd(pid_t pid, int fd);
/* Whether ancestor is above pid, or is pid itself, and both are below the supervisor. */
bool process_descends(pid_t pid, pid_t ancestor);
/* Kills a process and those below it. */
void process_kill_tree(pid_t pid);
/* Visits every process of the host, the youngest first. */
void process_each(void (*visit)(pid_t pid, void *arg), void *arg);

struct socket_search {
	bool (*matches)(int socket, const void *arg);
	const void *arg;
	pid_t ancestor; /* only it and those below it count; 0 for all below the supervisor */
	pid_t likely;   /* tried first; or 0 */
};

/* A process that holds a socket that matches, or 0. */
pid_t process_find_socket(const struct socket_search *search);
/* The same for the other end of a TCP connection that was accepted inside. */
pid_t process_find_peer(int connection, pid_t likely);
