/* Asks a command provider, which the monitor runs, and reads its output. Loop thread only. */
#include "reviewer/model/monitor.h"

#include <sys/mman.h>

enum { OUTPUT_MAX_BYTES = 1 << 20 };

struct model_command {
	struct loop *loop;
	struct loop_watch ended;
	int fds[MONITOR_FDS]; /* files in memory, so that nothing blocks on a full pipe */
	answer_done *done;
	void *arg;
};

static int read_output(int fd, struct buf *text, struct error *err)
{
	lseek(fd, 0, SEEK_SET);
	return buf_read_fd(text, fd, "the command's output", OUTPUT_MAX_BYTES, err);
}

static const char *last_line(struct buf *text)
{
	while (text_ends(buf_text(text), "\n"))
		buf_set_len(text, strlen(text->data) - 1);
	const char *start = strrchr(buf_text(text), '\n');
	return start ? start + 1 : buf_text(text);
}

/* claude exits with 0 whatever its model's stop reason, which only its JSON result holds. */
static void read_answer(int status, struct buf *output, struct buf *complaint,
			struct answer *answer)
{
	json_t *json = jsonx_parse(buf_text(output), output->len, ERROR_IGNORED);
	/* With its "verbose" setting, the result is the last of all its messages. */
	json_t *last = json_is_array(json) ? json_array_get(json, json_array_size(json) - 1) : json;
	const char *result = text_is(jsonx_get_text(last, "type"), "result")
				     ? jsonx_get_text(last, "result")
				     : NULL;

	if (status != 0 || jsonx_get_flag(last, "is_error")) /* the clients have already retried */
		answer_fail(answer, ANSWER_BROKEN, "the command failed: %s",
			    result ? result : last_line(complaint->len ? complaint : output));
	else if (result)
		answer_read(answer, jsonx_get_text(last, "stop_reason"), result);
	else
		answer_parse(answer, strlen(buf_text(output)) == output->len ? output->data : NULL);
	json_decref(json);
}

static void on_ended(void *arg)
{
	struct model_command *command = arg;
	struct buf output = BUF_INIT, complaint = BUF_INIT;
	struct monitor_result result;
	struct answer answer = { 0 };
	struct error err;

	if (read(command->ended.fd, &result, sizeof(result)) != sizeof(result))
		answer_fail(&answer, ANSWER_BROKEN, "the process that runs the command has died");
	else if (result.status < 0)
		answer_fail(&answer, ANSWER_BROKEN, "%s", result.error.text);
	else if (read_output(command->fds[MONITOR_STDOUT], &output, &err) < 0 ||
		 (result.status != 0 &&
		  read_output(command->fds[MONITOR_STDERR], &complaint, &err) < 0))
		answer_fail(&answer, ANSWER_REJECTED, "%s", err.text);
	else
		read_answer(result.status, &output, &complaint, &answer);
	buf_release(&output);
	buf_release(&complaint);
	command->done(command->arg, &answer);
	model_command_cancel(command);
}

static int make_file(int *fd, const char *text, struct error *err)
{
	*fd = memfd_create("model", MFD_CLOEXEC);
	if (*fd < 0 || pwrite(*fd, text, strlen(text), 0) != (ssize_t)strlen(text))
		return error_errno(err, "cannot create a file in memory");
	return 0;
}

struct model_command *model_command_start(struct loop *loop, const struct model_choice *choice,
					  const struct question *question, answer_done *done,
					  void *arg, struct error *err)
{
	struct model_command *command = mem_alloc(sizeof(*command));
	int *fds = command->fds;

	*command = (struct model_command){
		.loop = loop,
		.ended = { .fd = -1, .ready = on_ended, .arg = command },
		.fds = { -1, -1, -1, -1, -1 },
		.done = done,
		.arg = arg,
	};
	if (make_file(&fds[MONITOR_INSTRUCTIONS], question->instructions, err) == 0 &&
	    make_file(&fds[MONITOR_PROMPT], buf_text(&question->prompt), err) == 0 &&
	    make_file(&fds[MONITOR_STDOUT], "", err) == 0 &&
	    make_file(&fds[MONITOR_STDERR], "", err) == 0 &&
	    (command->ended.fd = monitor_run(choice, fds, err)) >= 0 &&
	    loop_watch(loop, &command->ended, EPOLLIN, err) == 0)
		return command;
	model_command_cancel(command);
	return NULL;
}

void model_command_cancel(struct model_command *command)
{
	if (!command)
		return;
	loop_unwatch(command->loop, &command->ended);
	close(command->ended.fd);
	for (int i = MONITOR_INSTRUCTIONS; i < MONITOR_FDS; i++)
		close(command->fds[i]);
	free(command);
}
