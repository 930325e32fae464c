/* The subcommands of approvd-reviewer. argv[0] is the name; each returns the exit status. */
#pragma once

int serve_main(int argc, char **argv);
int token_main(int argc, char **argv);
/* Both approve and deny. */
int approve_main(int argc, char **argv);
int audit_main(int argc, char **argv);
int eval_main(int argc, char **argv);

/* approvd starts these two itself: the local reviewer, and doctor's question to the model. */
int local_main(int argc, char **argv);
int probe_main(int argc, char **argv);
