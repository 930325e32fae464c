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
