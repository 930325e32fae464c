/* The system calls that the seccomp filter hands to the broker. Safe from any thread. */
#pragma once

enum trap_set {
	TRAP_WRITES = 1,   /* changes to files: for live approval, or to log denials */
	TRAP_READS = 2,    /* every other open: only to log denials */
	TRAP_CONNECT = 4,  /* connect(), where Landlock cannot keep the host's sockets closed */
	TRAP_EXECS = 8,    /* to apply the rules, and to know what each process runs */
	TRAP_CHANGES = 16, /* the same as writes, for the journal alone */
};

/* One filter rule. Several may name one call, which is trapped when any of them holds. */
struct trap {
	int number; /* in the native ABI */
	enum {
		TRAP_ALWAYS,
		TRAP_IF_BIT,     /* the argument has the bit set */
		TRAP_IF_NONZERO, /* the argument is not zero */
	} when;
	unsigned argument;
	uint64_t bit;
};

enum { TRAP_MAX_RULES = 96, TRAP_MAX_ARGUMENTS = 6 };

/* Fills in the rules for a union of trap_set values, and returns how many there are. */
size_t trap_rules(unsigned sets, struct trap rules[TRAP_MAX_RULES]);

enum call_kind {
	CALL_OPEN,
	CALL_MKDIR,
	CALL_MKNOD,
	CALL_SYMLINK,
	CALL_LINK,
	CALL_RENAME,
	CALL_UNLINK,
	CALL_TRUNCATE,
	CALL_CHMOD,
	CALL_CHOWN,
	CALL_UTIMES,
	CALL_SETXATTR,
	CALL_REMOVEXATTR,
	CALL_ACCESS,
	CALL_CONNECT,
	CALL_EXEC,
};

enum trap_argument {
	ARG_NONE,
	ARG_FOLDER, /* a descriptor that the next path starts from */
	ARG_FD,     /* a descriptor that is itself acted on */
	ARG_PATH,
	ARG_TEXT,
	ARG_FLAGS,
	ARG_MODE,
	ARG_NUMBER,
	ARG_BYTES, /* followed by their ARG_LENGTH */
	ARG_LENGTH,
	ARG_TIMES, /* two of them */
	ARG_HOW,   /* a struct open_how */
};

struct trap_format {
	int number;
	enum call_kind kind;
	enum trap_argument arguments[TRAP_MAX_ARGUMENTS];
	int implied_flags;
};

/* NULL for a call that is never trapped. */
const struct trap_format *trap_find(int number);
