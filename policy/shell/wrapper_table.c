#include "policy/shell/wrapper_table.h"

#include "policy/shell/part.h"

// clang-format off
static const struct wrapper wrappers[] = {
	{ "command", .traits = TRANSPARENT | SAME_SHELL,
	  .options = { [OPT_SWITCH] = "-p", [OPT_RUNS_NOTHING] = "-vV" } },
	{ "builtin", .traits = TRANSPARENT | SAME_SHELL },
	{ "exec", .traits = TRANSPARENT,
	  .options = { [OPT_EFFECT] = "-cl", [OPT_EFFECT_VALUE] = "-a" } },
	{ "time", .traits = TRANSPARENT | ASSIGNS | SAME_SHELL,
	  .options = { [OPT_SWITCH] = "-pvq --portability --verbose --quiet",
	  [OPT_VALUE] = "-f --format", [OPT_EFFECT_VALUE] = "-o --output" } },
	{ "nohup", .traits = TRANSPARENT },
	{ "env", .traits = TRANSPARENT | ASSIGNS,
	  .options = { [OPT_SWITCH] = "-v --debug", [OPT_EFFECT] = "-i",
	  [OPT_EFFECT_VALUE] = "-aP --argv0", [OPT_FOLDER] = "-C --chdir",
	  [OPT_CODE] = "-S --split-string", [OPT_UNSET] = "-u --unset" } },
	{ "timeout", .traits = TRANSPARENT, .operands = 1,
	  .options = { [OPT_SWITCH] = "-vfp --verbose --foreground --preserve-status",
	  [OPT_VALUE] = "-sk --signal --kill-after" } },
	{ "gtimeout", .traits = TRANSPARENT, .operands = 1,
	  .options = { [OPT_SWITCH] = "-v --foreground --preserve-status",
	  [OPT_VALUE] = "-sk --signal --kill-after" } },
	{ "nice", .traits = TRANSPARENT,
	  .options = { [OPT_SWITCH] = "-0123456789", [OPT_VALUE] = "-n --adjustment" } },
	{ "ionice", .traits = TRANSPARENT,
	  .options = { [OPT_SWITCH] = "-t", [OPT_RUNS_NOTHING] = "-pPu",
	  [OPT_VALUE] = "-cn --class --classdata" } },
	{ "stdbuf", .traits = TRANSPARENT,
	  .options = { [OPT_VALUE] = "-ioe --input --output --error" } },
	{ "noglob", .traits = SAME_SHELL },
	{ .name = "setsid" },
	{ "chrt", .operands = 1, .options = { [OPT_RUNS_NOTHING] = "-p", [OPT_VALUE] = "-TPD" } },
	{ "taskset", .operands = 1, .options = { [OPT_RUNS_NOTHING] = "-p" } },
	{ "caffeinate", .options = { [OPT_VALUE] = "-tw" } },
	{ .name = "unbuffer" },
	{ .name = "chronic" },
	{ .name = "busybox" },
	{ "fakeroot", .options = { [OPT_VALUE] = "-lsib" } },
	{ "xvfb-run", .options = { [OPT_VALUE] = "-nsefpw --server-num --server-args" } },
	{ "strace", .options = { [OPT_VALUE] = "-abeEIoOpPsSuUX --output --trace" } },
	{ "ltrace", .options = { [OPT_VALUE] = "-aAeFlnopsux" } },
	{ .name = "valgrind" },
	{ "prlimit", .options = { [OPT_RUNS_NOTHING] = "-p", [OPT_VALUE] = "-o" } },
	{ "sshpass", .options = { [OPT_VALUE] = "-pfdP" } },
	{ "ssh-agent", .options = { [OPT_VALUE] = "-aEPt" } },
	{ "proxychains", .options = { [OPT_VALUE] = "-f" } },
	{ "proxychains4", .options = { [OPT_VALUE] = "-f" } },
	{ "torsocks", .options = { [OPT_VALUE] = "-upaP" } },
	{ "screen", .options = { [OPT_RUNS_NOTHING] = "-rxX", [OPT_VALUE] = "-Scepht" } },
	{ "tmux new-session", .traits = JOINS,
	  .options = { [OPT_VALUE] = "-sntxyeFf", [OPT_FOLDER] = "-c" } },
	{ "tmux new", .traits = JOINS,
	  .options = { [OPT_VALUE] = "-sntxyeFf", [OPT_FOLDER] = "-c" } },
	{ "sg", .traits = JOINS, .operands = 1, .options = { [OPT_CODE] = "-c" } },
	{ "sudo", .traits = ASSIGNS,
	  .options = { [OPT_RUNS_NOTHING] = "-leVvK --list --edit",
	  [OPT_VALUE] = "-ugpCRrtTUh --user --group --prompt --host --role --type",
	  [OPT_FOLDER] = "-D --chdir" } },
	{ "doas", .options = { [OPT_RUNS_NOTHING] = "-C", [OPT_VALUE] = "-ua" } },
	{ "pkexec", .options = { [OPT_VALUE] = "--user" } },
	{ "su", .traits = ONLY_CODE,
	  .options = { [OPT_VALUE] = "-sgG --shell", [OPT_CODE] = "-c --command" } },
	{ "runuser", .options = { [OPT_VALUE] = "-usgG --user", [OPT_CODE] = "-c --command" } },
	{ "script", .traits = ONLY_CODE, .options = { [OPT_CODE] = "-c --command" } },
	{ "chroot", .operands = 1, .options = { [OPT_VALUE] = "--userspec --groups" } },
	{ "unshare", .options = { [OPT_VALUE] = "-SGR", [OPT_FOLDER] = "-w" } },
	{ "nsenter", .options = { [OPT_VALUE] = "-tSG --target" } },
	{ "systemd-run", .options = { [OPT_VALUE] = "-upEM --unit --property --setenv" } },
	{ "flock", .operands = 1,
	  .options = { [OPT_VALUE] = "-wE --timeout --wait", [OPT_CODE] = "-c --command" } },
	{ "watch", .traits = JOINS,
	  .options = { [OPT_OPTIONAL] = "-d", [OPT_VALUE] = "-nq --interval" } },
	{ "xargs", .traits = APPENDS,
	  .options = { [OPT_OPTIONAL] = "-el", [OPT_OPTIONAL_PLACEHOLDER] = "-i --replace",
	  [OPT_VALUE] = "-adELnPs --arg-file --delimiter --max-args --max-procs --max-chars",
	  [OPT_PLACEHOLDER] = "-IJ" } },
	{ "parallel", .traits = JOINS,
	  .options = { [OPT_VALUE] = "-jnNaS --jobs", [OPT_PLACEHOLDER] = "-I" } },
	{ "approvd escalate",
	  .options = { [OPT_VALUE] = "--why --config -c", [OPT_CODE] = "--shell" } },
	{ "git submodule foreach", .traits = JOINS | RUNNER },
	{ "git submodule --quiet foreach", .traits = JOINS | RUNNER },
	{ "git difftool", .traits = ONLY_CODE, .options = { [OPT_CODE] = "-x --extcmd" } },
	{ "git bisect run", .traits = RUNNER },
	{ "git rebase", .traits = ONLY_CODE,
	  .options = { [OPT_VALUE] = "-sX --onto", [OPT_CODE] = "-x --exec" } },
	{ "npx", .traits = RUNNER,
	  .options = { [OPT_VALUE] = "-p --package", [OPT_CODE] = "-c --call" } },
	{ "npm exec", .traits = RUNNER,
	  .options = { [OPT_VALUE] = "-pw --package", [OPT_CODE] = "-c --call" } },
	{ "pnpm exec", .traits = RUNNER },
	{ "yarn exec", .traits = RUNNER },
	{ "bundle exec", .traits = RUNNER },
	{ "uv run", .traits = RUNNER, .options = {
	  [OPT_VALUE] = "-pw --python --with --project --group --extra --package --env-file",
	  [OPT_FOLDER] = "--directory" } },
	{ "poetry run", .traits = RUNNER },
	{ "pipenv run", .traits = RUNNER },
	{ "conda run", .traits = RUNNER,
	  .options = { [OPT_VALUE] = "-np --name --prefix", [OPT_FOLDER] = "--cwd" } },
	{ "mise exec", .traits = RUNNER | AFTER_DASHES,
	  .options = { [OPT_FOLDER] = "-C", [OPT_CODE] = "-c --command" } },
	{ "mise x", .traits = RUNNER | AFTER_DASHES,
	  .options = { [OPT_FOLDER] = "-C", [OPT_CODE] = "-c --command" } },
	{ "pnpm dlx", .traits = RUNNER, .options = { [OPT_VALUE] = "--package" } },
	{ "yarn dlx", .traits = RUNNER, .options = { [OPT_VALUE] = "-p --package" } },
	{ "bunx", .traits = RUNNER, .options = { [OPT_VALUE] = "-p --package" } },
	{ "uvx", .traits = RUNNER, .options = { [OPT_VALUE] = "-pw --from --with --python" } },
	{ "pipx run", .traits = RUNNER, .options = { [OPT_VALUE] = "--spec --python" } },
	{ "nix develop", .traits = RUNNER | ONLY_CODE | AFTER_C },
	{ "nix shell", .traits = RUNNER | ONLY_CODE | AFTER_C },
	{ "nix-shell", .traits = RUNNER | ONLY_CODE,
	  .options = { [OPT_CODE] = "--run --command" } },
	{ "dotenv", .traits = RUNNER | AFTER_DASHES, .options = { [OPT_VALUE] = "-ecv" } },
	{ "op run", .traits = RUNNER | AFTER_DASHES, .options = { [OPT_VALUE] = "--env-file" } },
	{ "doppler run", .traits = RUNNER | AFTER_DASHES, .options = { [OPT_CODE] = "--command" } },
	{ "aws-vault exec", .traits = RUNNER | AFTER_DASHES, .operands = 1 },
	{ "direnv exec", .traits = RUNNER, .operands = 1 },
};
// clang-format on

const struct wrapper *wrapper_table_find(const struct strlist *declared, const struct part *part,
					 size_t *named)
{
	static const struct wrapper plain = { "", .traits = TRANSPARENT };
	const char *program = part_program(part);

	*named = 0;
	for (size_t i = 0; declared && i < declared->count; i++) {
		size_t count = part_match_name(part, declared->items[i]);

		*named = count > *named ? count : *named;
	}
	if (*named)
		return &plain;
	for (const struct wrapper *row = wrappers; row < wrappers + COUNT_OF(wrappers); row++)
		if (*program == *row->name && (*named = part_match_name(part, row->name)))
			return row;
	return NULL;
}
