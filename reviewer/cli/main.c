#include "policy/base/confine.h"
#include "policy/base/doc.h"
#include "policy/base/text.h"
#include "reviewer/cli/commands.h"

#include <sys/resource.h>

static const struct {
	const char *name;
	int (*main)(int argc, char **argv);
} subcommands[] = {
	{ "serve", serve_main },     { "local", local_main },  { "token", token_main },
	{ "approve", approve_main }, { "deny", approve_main }, { "audit", audit_main },
	{ "eval", eval_main },       { "probe", probe_main },
};

int main(int argc, char **argv)
{
	struct error err;

	confine_memory();
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	doc_init();
	for (size_t i = 0; argc > 1 && i < COUNT_OF(subcommands); i++)
		if (text_is(argv[1], subcommands[i].name))
			return subcommands[i].main(argc - 1, argv + 1);
	error_fill(&err, 0, "approvd-reviewer is run by approvd; try approvd --help");
	return error_report(&err);
}
