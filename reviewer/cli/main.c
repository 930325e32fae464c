#include "policy/base/confine.h"
#include "reviewer/cli/commands.h"

#include <sys/resource.h>

static const struct {
	const char *name;
	command_main *main;
} subcommands[] = {
	{ "serve", serve_main },     { "local", local_main },  { "token", token_main },
	{ "approve", approve_main }, { "deny", approve_main }, { "audit", audit_main },
	{ "eval", eval_main },       { "probe", probe_main },
};

int main(int argc, char **argv)
{
	struct config_source flags = { 0 };
	struct error err;
	int status = error_set(&err, "approvd-reviewer is run by approvd; try approvd --help");

	confine_memory();
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	jsonx_init();
	for (size_t i = 0; argc > 1 && i < COUNT_OF(subcommands); i++)
		if (text_is(argv[1], subcommands[i].name))
			status = subcommands[i].main(&flags, argc - 1, argv + 1, &err);
	config_source_release(&flags);
	return status < 0 ? error_report(&err) : status;
}
