#include "embedded/sandbox.h"
#include "policy/base/doc.h"
#include "policy/base/text.h"
#include "sandbox/cli/commands.h"

struct subcommand {
	const char *name;
	int (*main)(int argc, char **argv);
	const char *help;
};

static const struct subcommand subcommands[] = {
	{ "run", run_main, embedded_sandbox_cli_help_run_txt },
	{ "sandbox", sandbox_main, embedded_sandbox_cli_help_sandbox_txt },
	{ "escalate", escalate_main, embedded_sandbox_cli_help_escalate_txt },
	{ "hook", hook_main, embedded_sandbox_cli_help_hook_txt },
	{ "review", review_main, embedded_sandbox_cli_help_review_txt },
	{ "check", check_main, embedded_sandbox_cli_help_check_txt },
	{ "doctor", doctor_main, embedded_sandbox_cli_help_doctor_txt },
	{ "integrations", integrations_main, embedded_sandbox_cli_help_integrations_txt },
	{ "approve", exec_reviewer_main, embedded_sandbox_cli_help_approve_txt },
	{ "deny", exec_reviewer_main, embedded_sandbox_cli_help_deny_txt },
	{ "audit", exec_reviewer_main, embedded_sandbox_cli_help_audit_txt },
	{ "serve", exec_reviewer_main, embedded_sandbox_cli_help_serve_txt },
	{ "token", exec_reviewer_main, embedded_sandbox_cli_help_token_txt },
	{ "eval", exec_reviewer_main, embedded_sandbox_cli_help_eval_txt },
	{ "backend-job", backend_job_main, embedded_sandbox_cli_help_approvd_txt },
	{ "inspector", inspector_main, embedded_sandbox_cli_help_approvd_txt },
};

static bool is_help(const char *word)
{
	return text_is(word, "--help") || text_is(word, "-h");
}

/* Only right after the subcommand, or its verb: further on, the word may be an option's value. */
static bool asks_for_help(char **argv)
{
	return is_help(argv[1]) || (argv[1] && argv[1][0] != '-' && !text_is(argv[0], "run") &&
				    !text_is(argv[0], "sandbox") && is_help(argv[2]));
}

int main(int argc, char **argv)
{
	bool help = argc > 2 && text_is(argv[1], "help");
	struct error err;

	doc_init();
	if (argc < 2) {
		fputs(embedded_sandbox_cli_help_approvd_txt, stderr);
		return EXIT_ERROR;
	}
	if (is_help(argv[1]) || (argc == 2 && text_is(argv[1], "help")))
		return fputs(embedded_sandbox_cli_help_approvd_txt, stdout) < 0;
	if (text_is(argv[1], "--version"))
		return puts("approvd " APPROVD_VERSION) < 0;
	for (size_t i = 0; i < COUNT_OF(subcommands); i++) {
		const struct subcommand *subcommand = &subcommands[i];

		if (!text_is(argv[1 + help], subcommand->name))
			continue;
		if (help || asks_for_help(argv + 1))
			return fputs(subcommand->help, stdout) < 0;
		return subcommand->main(argc - 1, argv + 1);
	}
	error_fill(&err, 0, "unknown command \"%s\"; try approvd --help", argv[1 + help]);
	return error_report(&err);
}
