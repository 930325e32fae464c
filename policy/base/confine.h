/*
 * How approvd's own parsers of hostile input give up what they do not need. A confined process can
 * compute, start threads and use the descriptors that it has or is sent. It cannot signal or trace
 * another process, or do anything that is not named here.
 */
#pragma once

/* Zeroed, it allows nothing more. A path covers all below it, and a missing one is passed over. */
struct confinement {
	struct strlist readable;
	struct strlist writable;
	struct strlist removable; /* folders whose files it may only delete */
	/* Files that it may execute, by execveat() alone and in a child of its own. */
	struct strlist programs;
	bool lists_folders;  /* the names in any folder */
	bool replaces_files; /* renaming those that it may write, and setting their modes */
	bool terminals;    /* the modes and size of those that it has, and whose turn it is there */
	bool network;      /* making, binding and connecting internet sockets */
	bool unix_sockets; /* and Unix ones, some of which lead to the user's authority */
};

/* Adds what looking up a name and checking a certificate read. None of it is the user's. */
void confine_add_system_paths(struct strlist *readable);
/*
 * Confines this process for good, and makes it undumpable. Call it before any thread starts.
 * seccomp limits the kinds of call; which paths is up to Landlock, where the kernel has it.
 */
MUST_CHECK int confine(const struct confinement *confinement, struct error *err);
/*
 * For such a child, just before it executes the program, which can then start no process, change no
 * timer and add no byte to a file.
 */
MUST_CHECK int confine_to_this_process(struct error *err);
/* For a process that holds keys: it dumps no core, and its user's others cannot read it. */
void confine_memory(void);
/* Of the calling thread. A writer keeps CAP_DAC_OVERRIDE, by which root reaches a user's store. */
MUST_CHECK int confine_drop_capabilities(bool writes, struct error *err);
