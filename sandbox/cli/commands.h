/* The subcommands that approvd runs itself. argv[0] is the name; each returns the exit status. */
#pragma once

#include "policy/base/message.h"

int run_main(int argc, char **argv);
int sandbox_main(int argc, char **argv);
int escalate_main(int argc, char **argv);
int hook_main(int argc, char **argv);
int review_main(int argc, char **argv);
int check_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
int integrations_main(int argc, char **argv);

/* From inside a run, sends a request to its supervisor. Returns the connection, for the caller. */
MUST_CHECK int control_client_send(const struct message *request, struct error *err);
