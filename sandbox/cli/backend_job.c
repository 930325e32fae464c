#include "policy/base/text.h"
#include "sandbox/backend/backend.h"
#include "sandbox/backend/mount_watch.h"
#include "sandbox/backend/placeholders.h"
#include "sandbox/cli/commands.h"

static const struct {
	const char *name;
	int (*run)(char **args, struct error *err);
} jobs[] = {
	{ "native", native_job },
	{ "bubblewrap", bubblewrap_job },
	{ "mount", mount_watch_job },
	{ "sweep", placeholders_job },
};

int backend_job_main(int argc, char **argv)
{
	struct error err;

	error_fill(&err, 0, "\"" BACKEND_JOB "\" is only for approvd itself to run");
	for (size_t i = 0; argc > 1 && i < COUNT_OF(jobs); i++)
		if (text_is(argv[1], jobs[i].name) && jobs[i].run(argv + 2, &err) == 0)
			return 0;
	return error_report(&err);
}
