/* The command's environment: the launcher's, less its secrets, plus what the sandbox needs. */
#pragma once

#include "sandbox/plan/plan.h"

/* Names the control socket inside: "@" and an abstract name, which nothing inside can replace. */
#define CONTROL_SOCKET_VARIABLE "APPROVD_SOCKET"

/* Above the range that Linux hands out, so that no server inside is likely to want it. */
enum { COMMAND_ENV_PROXY_PORT = 61080 };

/* variable is NAME=value. */
bool command_env_withholds(const struct plan *plan, const char *variable);
/* Fills an empty list. control_name may be "". */
void command_env_build(struct strlist *env, const struct plan *plan, char *const *inherited,
		       const char *control_name);
