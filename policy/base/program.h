/* Finds a program as a shell does, and starts one. Safe from any thread. */
#pragma once

/*
 * The absolute path of the executable file that name means in cwd, for the caller to free; or NULL.
 * Links are not followed in the result. search_path is a PATH, and may be NULL.
 */
MUST_CHECK char *program_find(const char *name, const char *search_path, const char *cwd);
/* The path of the running program, or of a sibling in its folder, for the caller to free. */
MUST_CHECK char *program_own(const char *sibling);
/* Names the running program to program_spawn(), even once an upgrade has replaced its file. */
#define PROGRAM_SELF "/proc/self/exe"
/*
 * Starts argv, found on this process's PATH, in a session of its own, with default signals and no
 * descriptors but stdio, in which -1 is /dev/null. The caller reaps it.
 */
MUST_CHECK int program_spawn(pid_t *pid, char *const *argv, char *const *env, const int stdio[3],
			     const char *cwd, struct error *err);
/* The same, but in this process's group, with every signal blocked so that Ctrl-C spares it. */
MUST_CHECK int program_spawn_attached(pid_t *pid, char *const *argv, char *const *env,
				      const int stdio[3], struct error *err);
