#include "sandbox/cli/reviewer_finder.h"

#include "policy/base/program.h"
#include "sandbox/helper_main.h"

#include <sys/prctl.h>

static void describe(void *arg, struct message *setup)
{
	const struct reviewer_socket *reviewer = arg;

	message_add_text(setup, reviewer->key);
	message_add_text(setup, reviewer->program);
	message_add_text(setup, reviewer->folder);
	message_add_text(setup, reviewer->config_file);
	message_add_texts(setup, reviewer->found_files.items);
	message_add_texts(setup, reviewer->ca_files.items);
	message_add_texts(setup, reviewer->args.items);
	message_add_texts(setup, reviewer->environment.items);
}

struct helper *reviewer_finder_new(const struct reviewer_socket *reviewer,
				   struct terminal *terminal)
{
	static char *const argv[] = { PROGRAM_SELF, "reviewer-finder", NULL };
	static char *const env[] = { NULL };

	if (!reviewer)
		return NULL;
	return helper_new(&(struct helper_options){ .name = "reviewer finder",
						    .argv = argv,
						    .env = env,
						    .describe = describe,
						    .arg = (void *)reviewer,
						    .terminal = terminal,
						    .more_seconds = REVIEWER_START_SECONDS });
}

static int set_up(void *arg, struct message *setup, struct error *err)
{
	struct reviewer_socket *reviewer = arg;
	const char *key = message_take_text(setup);

	text_copy(reviewer->key, sizeof(reviewer->key), key ? key : "");
	reviewer->program = message_take_copy(setup);
	reviewer->folder = message_take_copy(setup);
	reviewer->config_file = message_take_copy(setup);
	message_take_texts(setup, &reviewer->found_files);
	message_take_texts(setup, &reviewer->ca_files);
	message_take_texts(setup, &reviewer->args);
	message_take_texts(setup, &reviewer->environment);
	return message_check(setup, err) < 0 ? -1 : helper_end_with_supervisor(err);
}

static void serve(void *reviewer, int socket)
{
	struct message message = { 0 };
	struct error err;
	int fd = -1;

	if (message_receive(socket, &message, &err) == 0)
		fd = reviewer_socket_connect(reviewer, &err);
	/* It comes back as the kind that was sent. */
	const struct message answer = { message.kind, .fds = { fd }, .fd_count = 1 };
	if (fd < 0 || message_send(socket, &answer, &err) < 0)
		message_send_error(socket, &err);
	fd_close(fd);
	message_release(&message);
}

void reviewer_finder_serve(void)
{
	struct reviewer_socket reviewer = { 0 };

	/* The reviewer's environment holds keys. */
	confine_memory();
	prctl(PR_SET_NAME, "approvd-finder");
	helper_main(&(struct helper_program){ set_up, serve, &reviewer });
}
