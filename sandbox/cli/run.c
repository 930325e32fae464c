#include "sandbox/cli/run/run.h"
#include "sandbox/cli/commands.h"

/* clang-format off */
#define SHARED_OPTIONS(r) \
	CONFIG_OPTIONS(&(r)->source), \
	CONFIG_BOUNDARY_OPTIONS(&(r)->source), \
	{ "cd", 'C', .value = &(r)->cwd }, \
	{ "dry-run", 0, .flag = &(r)->dry_run }
/* clang-format on */

static int execute(struct run_request *request, const struct option_row *rows, int argc,
		   char **argv)
{
	struct error err;
	int status, first = options_parse(rows, OPTIONS_FIRST, argc, argv, &err);

	if (first == argc)
		first = error_set(&err, "no command to run: approvd %s [OPTIONS] -- CMD...",
				  argv[0]);
	if (first < 0) {
		status = error_report(&err);
	} else {
		request->argv = argv + first;
		status = run_execute(request);
	}
	config_source_release(&request->source);
	return status;
}

int run_main(int argc, char **argv)
{
	struct run_request request = { 0 };
	const struct option_row rows[] = {
		SHARED_OPTIONS(&request),
		CONFIG_APPROVAL_OPTIONS(&request.source),
		{ "goal", 0, .value = &request.goal },
		{ "agent", 0, .value = &request.agent },
		{ "profile", 0, .value = &request.agent },
		{ "kontext", 0, .flag = &request.kontext },
		{ "numbat", 0, .flag = &request.numbat },
		{ 0 },
	};

	return execute(&request, rows, argc, argv);
}

int sandbox_main(int argc, char **argv)
{
	struct run_request request = { .source.trial = true };
	const struct option_row rows[] = {
		SHARED_OPTIONS(&request),
		{ "log-denials", 0, .flag = &request.log_denials },
		{ "include-managed-config", 0, .flag = &request.source.include_managed },
		{ 0 },
	};

	return execute(&request, rows, argc, argv);
}
