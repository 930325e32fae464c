/*
 * What /proc says about the supervisor's descendants. A process can end, or rewrite its arguments,
 * at any moment, so all of this is evidence. Safe from any thread.
 */
#pragma once

enum { PROCESS_MAX_DEPTH = 1024, PROCESS_MAX_ARGV_BYTES = 8 << 20 };
enum { PROCESS_FD_PATH_SIZE = sizeof("/proc/self/fd/2147483647") };

struct process {
	pid_t pid;
	pid_t parent;
	bool stopped;
	int64_t start; /* in the ticks of process_now() */
	/* Addresses, which change with each exec: of argc and argv, and of the arguments' text. */
	uint64_t stack;
	uint64_t arguments;
	char name[16]; /* as the kernel keeps it: a script's own, cut to fit */
};

/* A process and its ancestors below the supervisor, the highest first. Zeroed is empty. */
struct lineage {
	struct process *items;
	size_t count;
	size_t capacity;
};

int64_t process_now(void);
MUST_CHECK int process_read(struct process *process, pid_t pid);
/* The number after a key of /proc/PID/status, such as "Umask", read in this base; or -1. */
long process_status(pid_t pid, const char *key, int base);
/* The target of a link such as "cwd" or "exe", for the caller to free; or NULL. */
MUST_CHECK char *process_link(pid_t pid, const char *name);
/* The name under which calls that take no O_PATH descriptor reach our fd's file. Returns path. */
const char *process_fd_path(int fd, char path[PROCESS_FD_PATH_SIZE]);
/* Adds the strings of "cmdline" or "environ". */
MUST_CHECK int process_strings(pid_t pid, const char *name, struct strlist *list);
/* Fills an empty list with its arguments; leaves it empty if they cannot be read. */
void process_argv(pid_t pid, struct strlist *argv);
/* Copies exactly len bytes of its memory. */
MUST_CHECK int process_copy(pid_t pid, uint64_t address, void *to, size_t len);
/* A duplicate of one of its descriptors, for the caller to close; or -1 with errno. */
MUST_CHECK int process_take_fd(pid_t pid, int fd);
/* Whether ancestor is above pid, or is pid itself, and both are below the supervisor. */
bool process_descends(pid_t pid, pid_t ancestor);
/* Kills a process and those below it. */
void process_kill_tree(pid_t pid);

struct socket_search {
	bool (*matches)(int socket, const void *arg);
	const void *arg;
	pid_t ancestor; /* only it and those below it count; 0 for all below the supervisor */
	pid_t likely;   /* tried first; or 0 */
};

/* A process that holds a socket that matches, or 0. */
pid_t process_find_socket(const struct socket_search *search);

/* Starts from a process or one of its threads. Fails unless it descends from the supervisor. */
MUST_CHECK int lineage_init(struct lineage *lineage, pid_t thread, struct error *err);
bool lineage_has(const struct lineage *lineage, pid_t pid);
void lineage_release(struct lineage *lineage);
