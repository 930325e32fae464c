#include "embedded/sandbox.h"
#include "policy/base/program.h"
#include "sandbox/agents/adapter.h"
#include "sandbox/asker/asker.h"
#include "sandbox/backend/backend.h"
#include "sandbox/cli/commands.h"
#include "sandbox/cli/credentials/credential_finder.h"
#include "sandbox/cli/reviewer_finder.h"
#include "sandbox/cli/runs/expiry.h"
#include "sandbox/cli/runs/journal_service.h"
#include "sandbox/connector/connector.h"
#include "sandbox/inspector/evidence/git_runner.h"
#include "sandbox/inspector/inspector.h"
#include "sandbox/rule_writer.h"
#include "sandbox/scanner.h"

static const struct {
	const char *name;
	int (*run)(char **args, struct error *err);
} backend_jobs[] = {
	{ "native", native_job }, { "bubblewrap", bubblewrap_job },    { "mount", mount_job },
	{ "expire", expiry_job }, { "journals", journal_service_job }, { "git", git_process_job },
};

/* Users type neither this nor those that follow: approvd starts them for itself. */
static int backend_job_main(struct command_line *line, struct error *err)
{
	error_fill(err, 0, "\"" BACKEND_JOB "\" is only for approvd itself to run");
	for (size_t i = 0; i < COUNT_OF(backend_jobs); i++)
		if (text_is(line->argv[1], backend_jobs[i].name) &&
		    backend_jobs[i].run(line->argv + 2, err) == 0)
			return 0;
	return -1;
}

static int inspector_main(struct command_line *line, struct error *err)
{
	(void)line;
	(void)err;
	inspector_serve(adapter_find_format);
}

static int asker_main(struct command_line *line, struct error *err)
{
	(void)line;
	(void)err;
	asker_serve();
}

static int connector_main(struct command_line *line, struct error *err)
{
	(void)err;
	connector_serve(text_is(line->argv[1], "--local-names"));
}

static int reviewer_finder_main(struct command_line *line, struct error *err)
{
	(void)line;
	(void)err;
	reviewer_finder_serve();
}

static int credential_finder_main(struct command_line *line, struct error *err)
{
	(void)line;
	(void)err;
	credential_finder_serve();
}

static int rule_writer_main(struct command_line *line, struct error *err)
{
	(void)line;
	(void)err;
	rule_writer_serve();
}

static int scanner_main(struct command_line *line, struct error *err)
{
	(void)line;
	(void)err;
	scanner_serve();
}

/* Replaces this process with approvd-reviewer, which runs the subcommand. */
static int exec_reviewer_main(struct command_line *line, struct error *err)
{
	struct strlist args = STRLIST_INIT;

	strlist_take(&args, program_own(LOCAL_REVIEWER_PROGRAM));
	strlist_add_all(&args, line->argv);
	execv(args.items[0], args.items);
	error_errno(err, "cannot run %s", args.items[0]);
	strlist_release(&args);
	return -1;
}

static const struct {
	const char *name;
	int (*main)(struct command_line *line, struct error *err);
	const char *help;
} subcommands[] = {
	{ "run", run_main, embedded_sandbox_cli_help_run_txt },
	{ "runs", runs_main, embedded_sandbox_cli_help_runs_txt },
	{ "sandbox", sandbox_main, embedded_sandbox_cli_help_sandbox_txt },
	{ "diff", diff_main, embedded_sandbox_cli_help_diff_txt },
	{ "undo", undo_main, embedded_sandbox_cli_help_undo_txt },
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
	{ "start-agent", start_agent_main, embedded_sandbox_cli_help_approvd_txt },
	{ "stand-in", stand_in_main, embedded_sandbox_cli_help_approvd_txt },
	{ "asker", asker_main, embedded_sandbox_cli_help_approvd_txt },
	{ "connector", connector_main, embedded_sandbox_cli_help_approvd_txt },
	{ "reviewer-finder", reviewer_finder_main, embedded_sandbox_cli_help_approvd_txt },
	{ "credential-finder", credential_finder_main, embedded_sandbox_cli_help_approvd_txt },
	{ "rule-writer", rule_writer_main, embedded_sandbox_cli_help_approvd_txt },
	{ "scanner", scanner_main, embedded_sandbox_cli_help_approvd_txt },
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

	jsonx_init();
	if (argc < 2) {
		fputs(embedded_sandbox_cli_help_approvd_txt, stderr);
		return EXIT_ERROR;
	}
	if (is_help(argv[1]) || (argc == 2 && text_is(argv[1], "help")))
		return fputs(embedded_sandbox_cli_help_approvd_txt, stdout) < 0;
	if (text_is(argv[1], "--version"))
		return puts("approvd " APPROVD_VERSION) < 0;
	for (size_t i = 0; i < COUNT_OF(subcommands); i++) {
		if (!text_is(argv[1 + help], subcommands[i].name))
			continue;
		if (help || asks_for_help(argv + 1))
			return fputs(subcommands[i].help, stdout) < 0;
		struct command_line line = { .argc = argc - 1, .argv = argv + 1 };
		int status = subcommands[i].main(&line, &err);
		config_source_release(&line.source);
		return status < 0 ? error_report(&err) : status;
	}
	error_fill(&err, 0, "unknown command \"%s\"; try approvd --help", argv[1 + help]);
	return error_report(&err);
}
