#include "policy/base/landlock.h"

#include <sys/syscall.h>

/* The kernel refuses a rule that gives any other right to what is not a folder. */
enum {
	FILE_RIGHTS = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE |
		      LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_TRUNCATE | LANDLOCK_CONNECT_UNIX,
};

int landlock_abi(void)
{
	long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);

	return abi < 0 ? 0 : (int)abi;
}

int landlock_init(struct landlock *landlock, int abi, uint64_t files, uint64_t scopes,
		  struct error *err)
{
	uint64_t unknown = (abi < LANDLOCK_ABI_REFER ? LANDLOCK_REFER : 0U) |
			   (abi < LANDLOCK_ABI_TRUNCATE ? LANDLOCK_TRUNCATE : 0U) |
			   (abi < LANDLOCK_ABI_SOCKETS ? LANDLOCK_CONNECT_UNIX : 0U);
	struct {
		uint64_t files, network, scopes;
	} handled = { abi ? files & ~unknown : 0, 0, abi < LANDLOCK_ABI_SCOPES ? 0 : scopes };

	*landlock = (struct landlock){ -1, handled.files };
	if (!handled.files && !handled.scopes)
		return 0;
	landlock->ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);
	return landlock->ruleset < 0 ? error_errno(err, "cannot make a Landlock ruleset") : 0;
}

void landlock_allow(const struct landlock *landlock, int fd, uint64_t rights)
{
	struct landlock_path_beneath_attr rule = { rights & landlock->files, fd };
	struct stat status;

	if (!rule.allowed_access || fstat(fd, &status) < 0)
		return;
	if (!S_ISDIR(status.st_mode))
		rule.allowed_access &= FILE_RIGHTS;
	syscall(SYS_landlock_add_rule, landlock->ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

int landlock_enforce(const struct landlock *landlock, struct error *err)
{
	int rc = 0;

	if (landlock->ruleset < 0)
		return 0;
	if (syscall(SYS_landlock_restrict_self, landlock->ruleset, 0) < 0)
		rc = error_errno(err, "cannot apply Landlock");
	close(landlock->ruleset);
	return rc;
}
