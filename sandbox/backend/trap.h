/* The system calls that the seccomp filter hands to the broker. Safe from any thread. */
#pragma once

#include "policy/base/compiler.h"

enum trap_set {
	TRAP_WRITES = 1,  /* changes to files: for live approval, or to log denials */
	TRAP_READS = 2,   /* every other open: only to log denials */
	TRAP_CONNECT = 4, /* connect(), where Landlock cannot keep the host's sockets closed */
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

enum { TRAP_MAX_RULES = 96 };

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
};

/*
 * A trapped call, with one letter for each argument:
 *   d  a descriptor that the next path starts from    p  a path
 *   D  a descriptor that is itself acted on           s  another string
 *   f  flags     m  a mode     n  a number            -  unused
 *   b  bytes, and l their length     t  two times     h  a struct open_how
 */
struct trapped_call {
	int number;
	enum call_kind kind;
	const char *arguments;
	int implied_flags;
};

/* NULL for a call that is never trapped. */
const struct trapped_call *trap_find(int number);
