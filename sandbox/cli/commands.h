/* The subcommands that approvd runs itself. argv[0] is the name; each returns the exit status. */
#pragma once

#define SUBCOMMAND __attribute__((weak))
SUBCOMMAND int run_main(int argc, char **argv);
SUBCOMMAND int sandbox_main(int argc, char **argv);
SUBCOMMAND int escalate_main(int argc, char **argv);
SUBCOMMAND int hook_main(int argc, char **argv);
SUBCOMMAND int review_main(int argc, char **argv);
SUBCOMMAND int check_main(int argc, char **argv);
SUBCOMMAND int doctor_main(int argc, char **argv);
SUBCOMMAND int integrations_main(int argc, char **argv);
/* The first process of a sandbox that bwrap made. Users do not type it. */
SUBCOMMAND int inside_main(int argc, char **argv);

/* Replaces this process with approvd-reviewer, which runs the subcommand. Returns on failure. */
SUBCOMMAND int handover_main(int argc, char **argv);
