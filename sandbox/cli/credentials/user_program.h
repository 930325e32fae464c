/*
 * Runs one of the user's own programs outside the sandbox, for what it prints. Landlock keeps it
 * from reading or executing any file that the sandbox can write, however it comes to name one.
 */
#pragma once

#include "sandbox/plan/plan.h"

enum { USER_PROGRAM_MAX_BYTES = 1 << 20 };

struct user_program {
	const struct plan *plan;
	char *const *argv;
	char *const *env;
	const char *input;     /* at most PIPE_BUF bytes; or NULL */
	bool reads_workspace;  /* only for a program that runs nothing of what it reads */
	struct strlist *lines; /* more command lines that it will run; or NULL */
	int64_t deadline_ms;   /* by clock_steady_ms() */
};

/* Fills an empty list with this process's environment, less the folders that the sandbox can write.
 */
void user_program_env(struct strlist *env, const struct plan *plan);
/*
 * Fails unless it exits with 0 in time. The code is ECHILD if it only exited otherwise. The error
 * goes inside, so it quotes nothing that the program printed.
 */
MUST_CHECK int user_program_run(const struct user_program *program, struct buf *output,
				struct error *err);
