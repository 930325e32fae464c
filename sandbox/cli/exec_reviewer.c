#include "policy/base/program.h"
#include "policy/base/strlist.h"
#include "sandbox/cli/commands.h"
#include "sandbox/supervisor/local_reviewer.h"

#include <unistd.h>

int exec_reviewer_main(int argc, char **argv)
{
	struct strlist args = STRLIST_INIT;
	struct error err;

	(void)argc;
	strlist_take(&args, program_own(LOCAL_REVIEWER_PROGRAM));
	strlist_add_all(&args, argv);
	execv(args.items[0], args.items);
	error_errno(&err, "cannot run %s", args.items[0]);
	strlist_release(&args);
	return error_report(&err);
}
