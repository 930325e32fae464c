/* The stand-in: takes the place of a lifted program inside, while that runs in its own sandbox. */
#include "policy/known/lifted_programs.h"
#include "sandbox/cli/commands.h"
#include "sandbox/cli/run/signals.h"
#include "sandbox/supervisor/lift.h"

#include <sys/mman.h>

struct stand_in {
	const char *path;
	struct strlist argv;
	struct message request;
	char *signature; /* the file that it has made for one, or NULL */
};

/* stdin is kept for the program, in case that is to run inside. */
static int read_input(struct buf *payload, struct error *err)
{
	char piece[4096];
	const int copy = memfd_create("input", MFD_CLOEXEC);
	ssize_t len;

	while ((len = read(STDIN_FILENO, piece, sizeof(piece))) > 0 &&
	       write(copy, piece, (size_t)len) == len)
		if (payload->len <= SIGNED_MAX_BYTES)
			buf_add(payload, piece, (size_t)len);
	if (len != 0 || lseek(copy, 0, SEEK_SET) < 0 || dup2(copy, STDIN_FILENO) < 0)
		return error_errno(err, "cannot read what is to be signed");
	return 0;
}

/* What cannot be passed on whole is sent as nothing, which is no commit. */
static int add_payload(struct stand_in *stand_in, enum lifted_kind kind, struct error *err)
{
	const char *file = stand_in->argv.items[stand_in->argv.count - 1];
	struct buf payload = BUF_INIT;
	int rc = kind == LIFTED_SIGNS_INPUT ? read_input(&payload, err) : 0;

	if (kind == LIFTED_SIGNS_FILE &&
	    buf_read_file(&payload, file, SIGNED_MAX_BYTES, ERROR_IGNORED) == 0) {
		char *signature = mem_printf("%s.sig", file);
		const int fd = open(signature, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

		if (fd >= 0) {
			stand_in->request.fds[STDOUT_FILENO] = fd;
			stand_in->signature = signature;
		} else {
			buf_release(&payload);
			free(signature);
		}
	}
	const bool whole =
		payload.len <= SIGNED_MAX_BYTES && strlen(buf_text(&payload)) == payload.len;
	message_add_text(&stand_in->request, whole ? payload.data : NULL);
	buf_release(&payload);
	return rc;
}

static int send_request(struct stand_in *stand_in, int socket, struct error *err)
{
	const struct lifted_program *row = lifted_program_find(path_name(stand_in->path));
	struct message *request = &stand_in->request;

	for (size_t i = 1; i < stand_in->argv.count; i++)
		if (escalate_check_text(stand_in->argv.items[i], "the command", err) < 0)
			return -1;
	escalate_add_stdio(request);
	if (add_payload(stand_in, row ? row->kind : LIFTED_CLIENT, err) < 0)
		return -1;
	for (char **variable = environ; *variable; variable++) {
		char *copy = mem_strdup(*variable), *value = copy;

		message_add_text(request, strsep(&value, "="));
		message_add_text(request, value);
		free(copy);
	}
	message_add_text(request, NULL);
	return message_send(socket, request, err);
}

/* Returns the status, unless it becomes the program. */
static int obey(const struct stand_in *stand_in, struct message *reply, struct error *err)
{
	const int status = reply->kind == CONTROL_EXITED ? escalate_take_exit(reply) : -1;

	if (status != 0 && stand_in->signature)
		unlink(stand_in->signature);
	if (reply->kind != CONTROL_RUN_INSIDE)
		return status;
	const char *why = message_take_text(reply);
	if (why)
		text_print(
			stderr,
			"approvd: %s stays inside the sandbox, without the user's login, because "
			"%s. If it needs that, use approvd escalate.",
			path_name(stand_in->path), why);
	/* execvp() also runs a script with no #! line, as the caller may have. */
	(strchr(stand_in->path, '/') ? execvp : execv)(stand_in->path, stand_in->argv.items);
	return error_errno(err, "cannot run %s", stand_in->path);
}

int stand_in_main(struct command_line *line, struct error *err)
{
	struct stand_in stand_in = { .request.kind = CONTROL_STAND_IN };
	struct message given = { 0 }, reply = { 0 };
	int64_t socket;
	int status = -1;

	if (line->argc != 2 || text_to_int(line->argv[1], 0, INT_MAX, &socket, err) < 0 ||
	    message_receive((int)socket, &given, err) < 0)
		return error_set(err, "\"" STAND_IN_COMMAND "\" is only for approvd itself to run");
	/* It may have taken the place of stdio that was closed. */
	const int connection = fcntl((int)socket, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	close((int)socket);
	stand_in.path = message_take_text(&given);
	message_take_texts(&given, &stand_in.argv);
	signals_set_blocked((uint64_t)message_take_int(&given, INT64_MIN, INT64_MAX));
	if (message_check(&given, err) == 0 && send_request(&stand_in, connection, err) == 0 &&
	    escalate_await_reply(connection, &reply, err) == 0)
		status = obey(&stand_in, &reply, err);
	message_release(&reply);
	message_release(&stand_in.request);
	message_release(&given);
	strlist_release(&stand_in.argv);
	free(stand_in.signature);
	return status;
}
