#include "reviewer/model/model_command.h"

#include "policy/base/clock.h"
#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/program.h"
#include "policy/base/text.h"
#include "reviewer/model/invocation.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OUTPUT_MAX_BYTES = 1 << 20, STALE_SECONDS = 24 * 3600 };

struct model_command {
	struct loop *loop;
	pid_t pid;
	struct loop_watch ended;
	int stdio[3]; /* files in memory, so that nothing blocks on a full pipe */
	char *folder;
	char *cwd;
	void (*done)(void *arg, const struct answer *answer);
	void *arg;
};

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place)
{
	(void)info, (void)type, (void)place;
	return remove(path);
}

static void remove_folder(const char *path)
{
	nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

/* A reviewer that was killed leaves its folders behind. */
static void remove_stale_folders(const char *parent)
{
	DIR *listing = opendir(parent);

	if (!listing)
		return;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		char *path = mem_printf("%s/%s", parent, entry->d_name);
		struct stat status;

		if (text_starts(entry->d_name, "model-") && lstat(path, &status) == 0 &&
		    clock_wall_ms() / 1000 - status.st_mtime > STALE_SECONDS)
			remove_folder(path);
		free(path);
	}
	closedir(listing);
}

static int write_side_file(const char *folder, const struct buf *content, struct error *err)
{
	char *path = mem_printf("%s/" INVOCATION_SIDE_FILE, folder);
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int rc = fd < 0 ? error_errno(err, "cannot create %s", path)
			: buf_write_fd(content, fd, path, err);

	close(fd);
	free(path);
	return rc;
}

/* The folder is in approvd's state, which no sandbox can write to, unlike /tmp. */
static int prepare(struct model_command *program, const struct invocation *invocation,
		   struct error *err)
{
	char *parent = path_state("run");
	int rc = path_make_folders(parent, err);

	program->folder = mem_printf("%s/model-XXXXXX", parent);
	remove_stale_folders(parent);
	free(parent);
	if (rc < 0)
		return -1;
	if (!mkdtemp(program->folder))
		return error_errno(err, "cannot create %s", program->folder);
	program->cwd = mem_printf("%s/empty", program->folder);
	if (path_make_folders(program->cwd, err) < 0 ||
	    write_side_file(program->folder, &invocation->side_file, err) < 0)
		return -1;
	for (int fd = 0; fd < 3; fd++)
		if ((program->stdio[fd] = memfd_create("model", MFD_CLOEXEC)) < 0)
			return error_errno(err, "cannot create a file in memory");
	if (buf_write_fd(&invocation->input, program->stdio[0], "the prompt", err) < 0)
		return -1;
	lseek(program->stdio[0], 0, SEEK_SET);
	return 0;
}

static int spawn(struct model_command *program, char **argv, struct error *err)
{
	if (program_spawn(&program->pid, argv, environ, program->stdio, program->cwd, err) < 0)
		return -1;
	program->ended.fd = (int)syscall(SYS_pidfd_open, program->pid, 0);
	return loop_watch(program->loop, &program->ended, EPOLLIN, err);
}

/* The group is killed while its leader is unreaped, so that its number cannot be another's. */
static int reap(struct model_command *program)
{
	int status = -1;

	if (program->pid) {
		kill(-program->pid, SIGKILL);
		waitpid(program->pid, &status, 0);
	}
	program->pid = 0;
	return status;
}

static int read_output(int fd, struct buf *text, struct error *err)
{
	lseek(fd, 0, SEEK_SET);
	return buf_read_fd(text, fd, "the command's output", OUTPUT_MAX_BYTES, err);
}

static const char *last_line(struct buf *text)
{
	const char *start;

	while (text_ends(buf_text(text), "\n"))
		buf_set_len(text, strlen(text->data) - 1);
	start = strrchr(buf_text(text), '\n');
	return start ? start + 1 : buf_text(text);
}

/* claude exits with 0 whatever its model's stop reason, which only its JSON result holds. */
static void read_answer(int status, struct buf *output, struct buf *complaint,
			struct answer *answer)
{
	struct error ignored;
	json_t *json = doc_parse(buf_text(output), output->len, &ignored);
	/* With its "verbose" setting, the result is the last of all its messages. */
	json_t *last = json_is_array(json) ? json_array_get(json, json_array_size(json) - 1) : json;
	const char *result =
		text_is(doc_get_text(last, "type"), "result") ? doc_get_text(last, "result") : NULL;

	if (status != 0 || doc_get_flag(last, "is_error")) /* the clients have already retried */
		answer_fail(answer, ANSWER_BROKEN, "the command failed: %s",
			    result ? result : last_line(complaint->len ? complaint : output));
	else if (result)
		answer_read(answer, doc_get_text(last, "stop_reason"), result);
	else
		answer_parse(answer, strlen(buf_text(output)) == output->len ? output->data : NULL);
	json_decref(json);
}

static void on_ended(void *arg, uint32_t events)
{
	struct model_command *program = arg;
	struct buf output = BUF_INIT, complaint = BUF_INIT;
	struct answer answer = { 0 };
	int status = reap(program);
	struct error err;

	(void)events;
	if (read_output(program->stdio[1], &output, &err) < 0 ||
	    (status != 0 && read_output(program->stdio[2], &complaint, &err) < 0))
		answer_fail(&answer, ANSWER_REJECTED, "%s", err.text);
	else
		read_answer(status, &output, &complaint, &answer);
	buf_release(&output);
	buf_release(&complaint);
	program->done(program->arg, &answer);
	model_command_cancel(program);
}

struct model_command *model_command_start(struct loop *loop, const struct model_choice *choice,
					  const struct question *question,
					  void (*done)(void *arg, const struct answer *answer),
					  void *arg, struct error *err)
{
	struct model_command *program = mem_alloc(sizeof(*program));
	struct invocation invocation;

	*program = (struct model_command){
		.loop = loop,
		.ended = { -1, on_ended, program, false },
		.stdio = { -1, -1, -1 },
		.done = done,
		.arg = arg,
	};
	invocation_init(&invocation, choice, question);
	if (prepare(program, &invocation, err) < 0 ||
	    spawn(program, invocation.argv.items, err) < 0) {
		model_command_cancel(program);
		program = NULL;
	}
	invocation_release(&invocation);
	return program;
}

void model_command_cancel(struct model_command *program)
{
	if (!program)
		return;
	reap(program);
	loop_unwatch(program->loop, &program->ended);
	close(program->ended.fd);
	for (int fd = 0; fd < 3; fd++)
		close(program->stdio[fd]);
	remove_folder(program->folder);
	free(program->folder);
	free(program->cwd);
	free(program);
}
