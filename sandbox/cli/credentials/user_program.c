#include "sandbox/cli/credentials/user_program.h"

#include "policy/base/landlock.h"
#include "policy/base/program.h"

#include <sys/prctl.h>
#include <sys/syscall.h>

enum { RIGHTS = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_REFER };

struct user_program_start {
	const struct user_program *program;
	int stdio[3];
	pid_t pid;
	int rc;
	struct error *err;
};

void user_program_env(struct strlist *env, const struct plan *plan)
{
	/* The usual one is the sandbox's too, so nothing could be read back from it. */
	char *temporary = path_state("tmp");

	if (path_make_folders(temporary, ERROR_IGNORED) == 0)
		strlist_take(env, mem_printf("TMPDIR=%s", temporary));
	for (char **variable = environ; *variable; variable++)
		if (!text_starts(*variable, "TMPDIR="))
			search_path_add_guarded(env, plan, *variable);
	free(temporary);
}

static bool is_writable(const struct plan_entry *entry)
{
	return entry->access == PLAN_WRITE && entry->origin != ORIGIN_CACHE &&
	       entry->origin != ORIGIN_SYSTEM;
}

/* Landlock can only allow, so a folder with something writable in it is allowed entry by entry. */
static void allow_unwritable(const struct landlock *landlock, const struct plan *plan,
			     const char *path)
{
	bool holds_writable = false;

	if (is_writable(plan_entry_for(plan, path)))
		return;
	for (size_t i = 0; i < plan->entry_count && !holds_writable; i++)
		holds_writable =
			is_writable(&plan->entries[i]) && path_within(plan->entries[i].path, path);
	if (!holds_writable) {
		int fd = path_open(AT_FDCWD, path);

		landlock_allow(landlock, fd, RIGHTS);
		fd_close(fd);
		return;
	}
	DIR *folder = opendir(path);
	for (struct dirent *entry; folder && (entry = readdir(folder));) {
		char *inner = path_resolve(path, entry->d_name);

		if (!text_list_has(". ..", entry->d_name))
			allow_unwritable(landlock, plan, inner);
		free(inner);
	}
	if (folder)
		closedir(folder);
}

static int restrict_thread(const struct plan *plan, struct error *err)
{
	struct landlock landlock;

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return error_errno(err, "cannot give up new privileges");
	if (landlock_init(&landlock, landlock_abi(), RIGHTS, 0, err) < 0)
		return -1;
	for (size_t i = 0; i < plan->entry_count; i++)
		allow_unwritable(&landlock, plan, plan->entries[i].path);
	return landlock_enforce(&landlock, err);
}

/* On a thread of its own, since a restriction lasts as long as its thread. */
static void *spawn(void *arg)
{
	struct user_program_start *start = arg;
	const struct user_program *program = start->program;

	if (program->reads_workspace || restrict_thread(program->plan, start->err) == 0)
		start->rc = program_spawn(&start->pid, program->argv, program->env, start->stdio,
					  "/", start->err);
	return NULL;
}

/* Fails if a word of a command line is a path that the sandbox can write. */
static int check_line(const struct plan *plan, const char *line, struct error *err)
{
	char *copy = mem_strdup(line), *rest = copy;
	int rc = 0;

	for (char *word; rc == 0 && (word = strsep(&rest, " \t\n\"'!;&|()<>=`"));) {
		char *slash = strchr(word, '/');

		if (text_starts(word, "$HOME/") || text_starts(word, "${HOME}/"))
			*(word = slash - 1) = '~';
		char *path = slash ? path_expand("/", word) : NULL;
		if (path && access(path, F_OK) == 0 && search_path_leads_to_writable(plan, path))
			rc = error_set(
				err,
				"the sandbox can write %s, so it is not used outside; move it "
				"out of the workspace and the temporary folders",
				path);
		free(path);
	}
	free(copy);
	return rc;
}

static int check_lines(const struct user_program *program, struct error *err)
{
	for (char *const *word = program->argv; *word && !program->reads_workspace; word++)
		if (check_line(program->plan, *word, err) < 0)
			return -1;
	for (size_t i = 0; program->lines && i < program->lines->count; i++)
		if (check_line(program->plan, program->lines->items[i], err) < 0)
			return -1;
	return 0;
}

/* A daemon that it starts may keep the pipe open, so its exit ends the reading. */
static int collect(const struct user_program *program, pid_t pid, int pipe, struct buf *output,
		   struct error *err)
{
	struct pollfd watched[] = { { pipe, POLLIN, 0 },
				    { (int)syscall(SYS_pidfd_open, pid, 0), POLLIN, 0 } };
	const char *name = path_name(program->argv[0]);
	int status = 0, rc = 0;

	for (bool ended = false; rc == 0 && !ended;) {
		int64_t left = program->deadline_ms - clock_steady_ms();

		if (left <= 0 || TEMP_FAILURE_RETRY(poll(watched, 2, (int)left)) <= 0) {
			rc = error_set(err, "%s did not answer in time", name);
		} else if (watched[0].revents) {
			ssize_t len = read(pipe, buf_reserve(output, PIPE_BUF), PIPE_BUF);

			buf_set_len(output, output->len + (size_t)(len > 0 ? len : 0));
			if (len <= 0)
				watched[0].fd = -1;
			if (output->len > USER_PROGRAM_MAX_BYTES)
				rc = error_set(err, "%s printed more than %d bytes", name,
					       USER_PROGRAM_MAX_BYTES);
		} else {
			ended = true;
		}
	}
	if (rc < 0)
		kill(-pid, SIGKILL);
	fd_close(watched[1].fd);
	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && (rc < 0 || status == 0))
		return rc;
	error_fill(err, 0, "%s failed outside the sandbox, with status %d", name,
		   WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
	err->code = ECHILD;
	return -1;
}

int user_program_run(const struct user_program *program, struct buf *output, struct error *err)
{
	int in[2] = { -1, -1 }, out[2] = { -1, -1 };
	struct user_program_start start = { program, .rc = -1, .err = err };
	const char *input = program->input ? program->input : "";
	pthread_t thread;

	/* With no Landlock the words are all that can be checked. With it, they explain a failure.
	 */
	if (!landlock_abi() && check_lines(program, err) < 0)
		return -1;
	if (pipe2(in, O_CLOEXEC) < 0 || pipe2(out, O_CLOEXEC) < 0 ||
	    write(in[1], input, strnlen(input, PIPE_BUF)) < 0) {
		error_fill(err, -1, "cannot make a pipe");
	} else {
		start.stdio[0] = in[0];
		start.stdio[1] = out[1];
		start.stdio[2] = -1;
		error_fill(err, 0, "cannot start a thread");
		if (pthread_create(&thread, NULL, spawn, &start) == 0)
			pthread_join(thread, NULL);
	}
	fd_close(in[0]);
	fd_close(in[1]);
	fd_close(out[1]);
	int rc = start.rc < 0 ? -1 : collect(program, start.pid, out[0], output, err);
	fd_close(out[0]);
	if (rc < 0)
		(void)!check_lines(program, err);
	return rc;
}
