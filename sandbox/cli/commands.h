/* The subcommands that approvd runs itself. */
#pragma once

#include "policy/base/message.h"
#include "policy/config/config.h"

/* argv[0] is the subcommand's name. */
struct command_line {
	int argc;
	char **argv;
	struct config_source source; /* for its options to fill; main() releases it */
};

/* Each returns the exit status, or -1 for main() to report. */
int run_main(struct command_line *line, struct error *err);
int runs_main(struct command_line *line, struct error *err);
int sandbox_main(struct command_line *line, struct error *err);
int diff_main(struct command_line *line, struct error *err);
int undo_main(struct command_line *line, struct error *err);
int escalate_main(struct command_line *line, struct error *err);
int hook_main(struct command_line *line, struct error *err);
int review_main(struct command_line *line, struct error *err);
int check_main(struct command_line *line, struct error *err);
int doctor_main(struct command_line *line, struct error *err);
int start_agent_main(struct command_line *line, struct error *err);
int stand_in_main(struct command_line *line, struct error *err);
int integrations_main(struct command_line *line, struct error *err);

/* From inside a run, sends a request to its supervisor. Returns the connection, for the caller. */
MUST_CHECK int control_client_send(const struct message *request, struct error *err);

/* What the stand-in shares with `approvd escalate`. */
MUST_CHECK int escalate_check_text(const char *text, const char *what, struct error *err);
void escalate_add_stdio(struct message *request);
/* Passes signals on until the last message has come. */
MUST_CHECK int escalate_await_reply(int connection, struct message *reply, struct error *err);
/* Prints the advice of a CONTROL_EXITED, and returns its status. */
int escalate_take_exit(struct message *reply);
