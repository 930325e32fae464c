/* The subcommands that approvd runs itself. argv[0] is the name; each returns the exit status. */
#pragma once

int run_main(int argc, char **argv);
int sandbox_main(int argc, char **argv);
int escalate_main(int argc, char **argv);
int hook_main(int argc, char **argv);
int review_main(int argc, char **argv);
int check_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
int integrations_main(int argc, char **argv);
/* The first process of a sandbox that bwrap made. Users do not type it. */
int inside_main(int argc, char **argv);

/* Replaces this process with approvd-reviewer, which runs the subcommand. Returns on failure. */
int exec_reviewer_main(int argc, char **argv);
