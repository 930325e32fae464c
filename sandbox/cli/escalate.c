#include "policy/base/options.h"
#include "policy/base/text.h"
#include "sandbox/cli/commands.h"
#include "sandbox/cli/run/signals.h"
#include "sandbox/supervisor/escalation.h"
#include "sandbox/supervisor/terminal/relay.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

/* JSON would spell other bytes out, and so change the command. */
static int check_text(const char *text, const char *what, struct error *err)
{
	uint32_t point;

	for (size_t len = strlen(text), step; len; text += step, len -= step)
		if (!(step = text_decode(text, len, &point)))
			return error_set(err, "%s must be UTF-8 to be reviewed", what);
	return 0;
}

static int parse(json_t *body, int argc, char **argv, struct error *err)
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
	if (shell && check_text(shell, "the command", err) < 0)
		return -1;
	for (int i = first; i < argc; i++)
		if (check_text(argv[i], "the command", err) < 0)
			return -1;
	doc_set_text(body, "why", why);
	json_object_set_new(body, "command", shell ? doc_text(shell) : doc_texts(argv + first));
	return 0;
}

static int send_request(json_t *body, struct error *err)
{
	int fds[3], connection = -1;
	char *cwd = getcwd(NULL, 0);

	if (!cwd)
		return error_errno(err, "cannot tell the working folder");
	/* Job control does not reach the supervisor: it would take keys from the foreground. */
	for (int fd = 0; fd < 3; fd++)
		fds[fd] = fcntl(fd, F_GETFD) < 0 || (fd == STDIN_FILENO && !relay_may_read(fd))
				  ? open("/dev/null", O_RDWR | O_CLOEXEC)
				  : fd;
	doc_set_text(body, "cwd", cwd);
	if (check_text(cwd, "the working folder", err) == 0)
		connection = control_send("escalate", body, fds, COUNT_OF(fds), err);
	free(cwd);
	return connection;
}

static void pass_on(int connection, int signal)
{
	send(connection, &(unsigned char){ (unsigned char)signal }, 1, MSG_NOSIGNAL);
}

/* Until the command has started, a signal ends this process, and with it the request. */
static json_t *await_reply(int connection, struct error *err)
{
	struct pollfd watched[] = { { connection, POLLIN, 0 }, { -1, POLLIN, 0 } };
	bool from_terminal;
	json_t *notice;

	for (;;) {
		poll(watched, COUNT_OF(watched), -1);
		if (watched[1].revents)
			pass_on(connection, signals_read(watched[1].fd, &from_terminal));
		if (!watched[0].revents)
			continue;
		notice = control_receive(connection, err);
		if (!notice || json_object_get(notice, "status") ||
		    json_object_get(notice, "inside"))
			return notice;
		if (doc_get_flag(notice, "starting")) {
			watched[1].fd = signals_catch(err);
			pass_on(connection, 0);
		} else {
			signals_stop_like((int)doc_get_int(notice, "stopped"),
					  isatty(STDIN_FILENO));
			pass_on(connection, SIGCONT);
		}
		json_decref(notice);
	}
}

static void print_advice(const char *advice)
{
	struct buf out = BUF_INIT;
	char *copy = advice ? strdup(advice) : NULL, *rest = copy;

	while (rest) {
		text_escape(&out, strsep(&rest, "\n"));
		buf_add_char(&out, '\n');
	}
	fputs(buf_text(&out), stderr);
	buf_release(&out);
	free(copy);
}

/* Returns only on failure. */
static int run_inside(const json_t *words)
{
	struct strlist argv = STRLIST_INIT;
	struct error err;

	doc_add_texts(&argv, words);
	execvp(argv.items[0], argv.items);
	(void)error_errno(&err, "cannot run %s", argv.items[0]);
	strlist_release(&argv);
	return error_report(&err);
}

int escalate_main(int argc, char **argv)
{
	json_t *body = json_object(), *reply = NULL, *inside;
	struct error err;
	int connection, status;

	if (parse(body, argc, argv, &err) == 0 && (connection = send_request(body, &err)) >= 0)
		reply = await_reply(connection, &err);
	json_decref(body);
	if (!reply)
		return error_report(&err);
	print_advice(doc_get_text(reply, "advice"));
	inside = json_object_get(reply, "inside");
	status = inside ? run_inside(inside) : (int)doc_get_int(reply, "status");
	json_decref(reply);
	return status;
}
