/* The process that starts git. It has one thread, and reads nothing that a repository wrote. */
#include "policy/base/confine.h"
#include "policy/base/message.h"
#include "policy/base/real_path.h"
#include "sandbox/inspector/evidence/git_runner.h"

#include <link.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/time.h>

enum { PIPE_OUTPUT, PIPE_ERRORS, PIPE_END, PIPE_COUNT };

struct git_process {
	int git;          /* open to be executed; -1 if there is none to run */
	struct error err; /* and then why */
	struct git_child {
		pid_t pid;
		int end;
	} * children;
	size_t count, capacity;
};

/* An agent fills the workspace also where the plan makes nothing writable, or everything. */
static bool is_exposed(const struct plan *plan, const char *path)
{
	if (!plan)
		return false;
	for (size_t i = 0; i < plan->workspace.count; i++)
		if (path_within(path, plan->workspace.items[i]) &&
		    !text_is(plan->workspace.items[i], "/"))
			return true;
	return plan_access(plan, path) == PLAN_WRITE && plan_access(plan, "/") != PLAN_WRITE;
}

/* Whether it is an executable, and not a script, which would have to start another program. */
static bool read_loader(int fd, char loader[PATH_MAX])
{
	ElfW(Ehdr) file;
	ElfW(Phdr) segment;

	if (pread(fd, &file, sizeof(file), 0) != sizeof(file) ||
	    memcmp(file.e_ident, ELFMAG, SELFMAG) != 0)
		return false;
	for (size_t i = 0; i < file.e_phnum; i++)
		if (pread(fd, &segment, sizeof(segment),
			  (off_t)(file.e_phoff + i * sizeof(segment))) == sizeof(segment) &&
		    segment.p_type == PT_INTERP)
			return pread(fd, loader, PATH_MAX - 1, (off_t)segment.p_offset) > 0;
	return true;
}

/* Opens the git of one folder, and names the files that the kernel must execute to run it. */
static int open_git(const struct plan *plan, const char *folder, struct strlist *programs)
{
	char *named = mem_printf("%s/git", folder), loader[PATH_MAX] = "";
	struct real_path real;
	int fd = -1;

	real_path_init(&real, NULL, named);
	bool usable = real.type == S_IFREG && !is_exposed(plan, real.path);
	for (size_t i = 0; i < real.links.count; i++)
		usable &= !is_exposed(plan, real.links.items[i]);
	if (usable && access(real.path, X_OK) == 0)
		fd = open(real.path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0 && read_loader(fd, loader)) {
		strlist_add(programs, real.path);
		strlist_add(programs, loader);
	} else {
		fd_close(fd);
		fd = -1;
	}
	real_path_release(&real);
	free(named);
	return fd;
}

char *git_process_find_folder(const struct plan *plan, const char *search_path)
{
	char *folders = mem_strdup(search_path ? search_path : "/usr/bin:/bin"), *rest = folders;
	struct strlist programs = STRLIST_INIT;
	const char *folder = NULL;

	while (!programs.count && (folder = strsep(&rest, ":")))
		if (*folder == '/')
			fd_close(open_git(plan, folder, &programs));
	char *found = mem_strdup(programs.count ? folder : "");
	strlist_release(&programs);
	free(folders);
	return found;
}

static int set_up(struct git_process *process, const struct plan *plan, const char *search_path)
{
	struct confinement confinement = { .readable = { (char *[]){ "/", NULL }, 1, 0 } };
	char *folder = git_process_find_folder(plan, search_path);

	if (*folder)
		process->git = open_git(plan, folder, &confinement.programs);
	free(folder);
	if (process->git < 0)
		error_fill(&process->err, 0,
			   "no git is on the PATH, outside the folders that the sandbox can write");
	int rc = confine(&confinement, &process->err);
	strlist_release(&confinement.programs);
	return rc;
}

/* The timer and the limits last through the exec, and git cannot lift them. */
static int exec_git(int git, struct message *request, struct error *err)
{
	int64_t ms = message_take_int(request, 1, INT_MAX);
	struct itimerval timer = { .it_value = { ms / 1000, ms % 1000 * 1000 } };
	struct strlist argv = STRLIST_INIT, env = STRLIST_INIT;
	sigset_t none;

	strlist_add(&argv, "git");
	message_take_texts(request, &argv);
	message_take_texts(request, &env);
	sigemptyset(&none);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGALRM, SIG_DFL);
	if (sigprocmask(SIG_SETMASK, &none, NULL) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 ||
	    dup2(request->fds[PIPE_OUTPUT], STDOUT_FILENO) < 0 ||
	    dup2(request->fds[PIPE_ERRORS], STDERR_FILENO) < 0 ||
	    setitimer(ITIMER_REAL, &timer, NULL) < 0)
		return error_errno(err, "cannot prepare a process for git");
	if (message_check(request, err) < 0 || confine_to_this_process(err) < 0)
		return -1;
	if (setrlimit(RLIMIT_DATA, &(struct rlimit){ GIT_RUN_MAX_MEMORY, GIT_RUN_MAX_MEMORY }) <
		    0 &&
	    errno != EPERM) /* the limit is lower already */
		return error_errno(err, "cannot limit git's memory");
	execveat(git, "", argv.items, env.items, AT_EMPTY_PATH);
	return error_errno(err, "cannot run git");
}

static void tell(int end, const char *text)
{
	(void)!write(end, text, strlen(text));
}

static void start_child(struct git_process *process, struct message *request)
{
	int *end = &request->fds[PIPE_END];
	pid_t pid = process->git < 0 ? -1 : fork();

	if (pid == 0) {
		exec_git(process->git, request, &process->err);
		tell(*end, process->err.text);
		tell(*end, "; wait status ");
		_exit(EXIT_ERROR);
	}
	if (pid < 0) {
		tell(*end, process->git < 0 ? process->err.text : "cannot start a process for git");
		return;
	}
	process->children = mem_grow(process->children, process->count, &process->capacity,
				     sizeof(*process->children));
	process->children[process->count++] = (struct git_child){ pid, *end };
	*end = -1;
}

static void reap(struct git_process *process)
{
	for (size_t i = process->count; i-- > 0;) {
		char text[16];
		int status;

		if (waitpid(process->children[i].pid, &status, WNOHANG) <= 0)
			continue;
		snprintf(text, sizeof(text), "%d", status);
		tell(process->children[i].end, text);
		close(process->children[i].end);
		process->children[i] = process->children[--process->count];
	}
}

/* Leaves /dev/null as stdio, the socket next, and nothing else of the parent's: no terminal. */
static int leave_parent(int socket)
{
	int kept = fcntl(socket, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	int null = open("/dev/null", O_RDWR);

	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (dup2(null, fd) < 0)
			return -1;
	if (kept < 0 || setsid() < 0 ||
	    (kept != STDERR_FILENO + 1 && dup3(kept, STDERR_FILENO + 1, O_CLOEXEC) < 0))
		return -1;
	closefrom(STDERR_FILENO + 2);
	return STDERR_FILENO + 1;
}

void git_process_serve(int socket, const struct plan *plan, const char *search_path)
{
	struct git_process process = { .git = -1 };
	struct message request = { 0 };
	struct signalfd_siginfo info;
	sigset_t child;

	prctl(PR_SET_NAME, "approvd-git");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, NULL);
	struct pollfd polls[2] = { { leave_parent(socket), POLLIN, 0 } };
	polls[1] = (struct pollfd){ signalfd(-1, &child, SFD_CLOEXEC), POLLIN, 0 };
	if (polls[0].fd < 0 || polls[1].fd < 0 || set_up(&process, plan, search_path) < 0)
		_exit(EXIT_ERROR);
	while (TEMP_FAILURE_RETRY(poll(polls, COUNT_OF(polls), -1)) > 0) {
		if (polls[1].revents && read(polls[1].fd, &info, sizeof(info)) > 0)
			reap(&process);
		if (!polls[0].revents)
			continue;
		if (message_receive(polls[0].fd, &request, ERROR_IGNORED) < 0 ||
		    request.fd_count != PIPE_COUNT)
			break;
		start_child(&process, &request);
		message_release(&request);
	}
	_exit(0);
}

int git_process_job(char **args, struct error *err)
{
	if (!args[0])
		return error_set(err, "the folder of git is missing");
	git_process_serve(STDIN_FILENO, NULL, args[0]);
}
