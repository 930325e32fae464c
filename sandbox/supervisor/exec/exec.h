/* What one execve() asks for, copied out of the caller before the kernel runs it. */
#pragma once

struct trapped_call;

/* The kernel itself takes no more than 6 MiB of arguments and environment. */
enum { EXEC_MAX_BYTES = 6 << 20 };

/* Zeroed, nothing is known of it. */
struct exec {
	char *path; /* as the caller gave it */
	char *file; /* where that leads, as the sandbox sees it; NULL if that is not known */
	char *cwd;  /* or NULL */
	struct strlist argv;
	size_t bytes; /* of argv, with each NUL */
	bool whole;   /* the path and every argument could be read */
};

/*
 * root is the sandbox's. Returns 0, or the negated errno with which the kernel would fail the call.
 * Either way exec has a path and at least one argument, and must be released.
 */
MUST_CHECK int exec_read(struct exec *exec, const struct trapped_call *call, int root);
/* The same for a command that approvd launches, whose process it cannot read yet. */
void exec_init(struct exec *exec, const char *path, char *const *argv, const char *cwd, int root);
void exec_release(struct exec *exec);

/* The file that a path leads to from its folder, for the caller to free; or NULL, with errno. */
MUST_CHECK char *exec_resolve(const struct exec *exec, const char *path, int root);
/* The first argument that is no option, or "". */
const char *exec_operand(const struct exec *exec);
/* If it starts a shell with -c, the text that the shell is to run; otherwise NULL. */
const char *exec_shell_line(const struct exec *exec);
/* Whether it starts a shell that takes its commands from its input. */
bool exec_is_shell_session(const struct exec *exec);
bool exec_is_git(const struct exec *exec);
