/* Landlock's system calls, and its rights that are newer than our headers. Allocates nothing. */
#pragma once

#include <linux/landlock.h>

enum {
	LANDLOCK_ABI_REFER = 2,
	LANDLOCK_ABI_TRUNCATE = 3,
	LANDLOCK_ABI_SCOPES = 6,
	LANDLOCK_ABI_SOCKETS = 9,
};

enum {
	LANDLOCK_REFER = 1 << 13,
	LANDLOCK_TRUNCATE = 1 << 14,
	LANDLOCK_CONNECT_UNIX = 1 << 16,
	LANDLOCK_READ = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR,
	LANDLOCK_WRITE = LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_TRUNCATE | LANDLOCK_REFER |
			 LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |
			 LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_DIR |
			 LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SOCK |
			 LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_BLOCK |
			 LANDLOCK_ACCESS_FS_MAKE_SYM,
};

enum { LANDLOCK_OWN_ABSTRACT_SOCKETS = 1 << 0, LANDLOCK_OWN_SIGNALS = 1 << 1 };

struct landlock {
	int ruleset;    /* -1 when the kernel can enforce none of what was asked */
	uint64_t files; /* the rights that are denied but for a rule */
};

/* 0 when the kernel has no Landlock. */
int landlock_abi(void);
/* Starts a ruleset that denies these rights and limits these scopes, if that ABI has them. */
MUST_CHECK int landlock_init(struct landlock *landlock, int abi, uint64_t files, uint64_t scopes,
			     struct error *err);
/* Grants rights at and below fd, which may be -1. A rule that cannot be added grants nothing. */
void landlock_allow(const struct landlock *landlock, int fd, uint64_t rights);
/* Restricts this thread, which has no_new_privs, and closes the ruleset. */
MUST_CHECK int landlock_enforce(const struct landlock *landlock, struct error *err);
