#include "sandbox/backend/spawn.h"
#include "sandbox/cli/commands.h"

int inside_main(int argc, char **argv)
{
	struct error err;

	(void)argc;
	(void)argv;
	return bubblewrap_enter(&err) < 0 ? error_report(&err) : 0;
}
