#include "sandbox/cli/commands.h"
#include "sandbox/cli/run/signals.h"
#include "sandbox/supervisor/control.h"
#include "sandbox/tty.h"

/* JSON would spell other bytes out, and so change the command. */
int escalate_check_text(const char *text, const char *what, struct error *err)
{
	if (!text_is_utf8(text, strlen(text)))
		return error_set(err, "%s must be UTF-8 to be reviewed", what);
	return 0;
}

static int parse(struct message *request, const char *cwd, int argc, char **argv, struct error *err)
{
	const char *why = NULL, *shell = NULL;
	const struct option_row rows[] = {
		{ "why", 0, .value = &why },
		{ "shell", 0, .value = &shell },
		{ 0 },
	};
	int first = options_parse(rows, OPTIONS_FIRST, argc, argv, err);

	if (first < 0)
		return -1;
	if (!why || !*why)
		return error_set(err, "escalate needs --why TEXT, the reason for the reviewer");
	if (!shell == (first == argc))
		return error_set(err, "escalate needs either -- CMD... or --shell STRING");
	if (shell && escalate_check_text(shell, "the command", err) < 0)
		return -1;
	for (int i = first; i < argc; i++)
		if (escalate_check_text(argv[i], "the command", err) < 0)
			return -1;
	message_add_text(request, why);
	message_add_text(request, cwd);
	message_add_text(request, shell);
	message_add_texts(request, argv + first);
	return escalate_check_text(cwd, "the working folder", err);
}

/* Job control does not reach the supervisor: it would take keys from the foreground. */
void escalate_add_stdio(struct message *request)
{
	request->fd_count = 3;
	for (int fd = 0; fd < 3; fd++)
		request->fds[fd] =
			fcntl(fd, F_GETFD) < 0 || (fd == STDIN_FILENO && !tty_may_read(fd))
				? open("/dev/null", O_RDWR | O_CLOEXEC)
				: fd;
}

static int send_request(int argc, char **argv, struct error *err)
{
	struct message request = { .kind = CONTROL_ESCALATE };
	char *cwd = getcwd(NULL, 0);
	int connection = -1;

	if (!cwd)
		return error_errno(err, "cannot tell the working folder");
	escalate_add_stdio(&request);
	if (parse(&request, cwd, argc, argv, err) == 0)
		connection = control_client_send(&request, err);
	message_release(&request);
	free(cwd);
	return connection;
}

static void pass_on(int connection, int signal)
{
	send(connection, &(unsigned char){ (unsigned char)signal }, 1, MSG_NOSIGNAL);
}

/* Until the command has started, a signal ends this process, and with it the request. */
int escalate_await_reply(int connection, struct message *reply, struct error *err)
{
	struct pollfd watched[] = { { connection, POLLIN, 0 }, { -1, POLLIN, 0 } };
	bool from_terminal;

	for (;;) {
		poll(watched, COUNT_OF(watched), -1);
		if (watched[1].revents)
			pass_on(connection, signals_read(watched[1].fd, &from_terminal));
		if (!watched[0].revents)
			continue;
		if (message_receive(connection, reply, err) < 0)
			return -1;
		if (reply->kind == CONTROL_STARTING) {
			watched[1].fd = signals_catch(err);
			pass_on(connection, 0);
		} else if (reply->kind == CONTROL_STOPPED) {
			signals_stop_like((int)message_take_int(reply, 1, NSIG),
					  isatty(STDIN_FILENO));
			pass_on(connection, SIGCONT);
		} else {
			return 0;
		}
	}
}

int escalate_take_exit(struct message *reply)
{
	const int status = (int)message_take_int(reply, 0, UINT8_MAX);
	char *copy = message_take_copy(reply);

	for (char *rest = copy; rest;)
		text_print(stderr, "%s", strsep(&rest, "\n"));
	free(copy);
	return status;
}

/* Returns only on failure. */
static int run_inside(struct message *reply, struct error *err)
{
	struct strlist argv = STRLIST_INIT;

	message_take_text(reply);
	message_take_texts(reply, &argv);
	execvp(argv.items[0], argv.items);
	error_fill(err, -1, "cannot run %s", argv.items[0]);
	strlist_release(&argv);
	return -1;
}

int escalate_main(struct command_line *line, struct error *err)
{
	struct message reply = { 0 };
	int connection = send_request(line->argc, line->argv, err), status;

	if (connection < 0 || escalate_await_reply(connection, &reply, err) < 0) {
		status = -1;
	} else if (reply.kind == CONTROL_RUN_INSIDE) {
		status = run_inside(&reply, err);
	} else {
		status = escalate_take_exit(&reply);
	}
	message_release(&reply);
	return status;
}
