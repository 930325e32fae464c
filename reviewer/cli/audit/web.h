/* approvd audit web: the console for one user, on loopback, behind a token that dies with it. */
#pragma once

/* argv[0] is the subcommand. Returns the exit status. */
int audit_web_main(int argc, char **argv);
