#include "policy/shell/wrappers.h"

#include "policy/shell/part.h"

static const struct wrapper wrappers[] = {
	{ "command", "-p -vV~", 0, TRANSPARENT | SAME_SHELL },
	{ "builtin", "", 0, TRANSPARENT | SAME_SHELL },
	{ "exec", "-cl^ -a>", 0, TRANSPARENT },
	{ "time", "-pvq --portability --verbose --quiet -f= --format= -o> --output>", 0,
	  TRANSPARENT | ASSIGNS | SAME_SHELL },
	{ "nohup", "", 0, TRANSPARENT },
	{ "env", "-v --debug -i^ -u/ --unset/ -C@ --chdir@ -S$ --split-string$ -aP> --argv0>", 0,
	  TRANSPARENT | ASSIGNS },
	{ "timeout", "-vfp --verbose --foreground --preserve-status -sk= --signal= --kill-after=",
	  1, TRANSPARENT },
	{ "gtimeout", "-v --foreground --preserve-status -sk= --signal= --kill-after=", 1,
	  TRANSPARENT },
	{ "nice", "-0123456789 -n= --adjustment=", 0, TRANSPARENT },
	{ "ionice", "-t -cn= --class= --classdata= -pPu~", 0, TRANSPARENT },
	{ "stdbuf", "-ioe= --input= --output= --error=", 0, TRANSPARENT },
	{ "noglob", "", 0, SAME_SHELL },
	{ "setsid", "", 0, 0 },
	{ "chrt", "-p~ -TPD=", 1, 0 },
	{ "taskset", "-p~", 1, 0 },
	{ "caffeinate", "-tw=", 0, 0 },
	{ "unbuffer", "", 0, 0 },
	{ "chronic", "", 0, 0 },
	{ "busybox", "", 0, 0 },
	{ "fakeroot", "-lsib=", 0, 0 },
	{ "xvfb-run", "-nsefpw= --server-num= --server-args=", 0, 0 },
	{ "strace", "-abeEIoOpPsSuUX= --output= --trace=", 0, 0 },
	{ "ltrace", "-aAeFlnopsux=", 0, 0 },
	{ "valgrind", "", 0, 0 },
	{ "prlimit", "-p~ -o=", 0, 0 },
	{ "sshpass", "-pfdP=", 0, 0 },
	{ "ssh-agent", "-aEPt=", 0, 0 },
	{ "proxychains", "-f=", 0, 0 },
	{ "proxychains4", "-f=", 0, 0 },
	{ "torsocks", "-upaP=", 0, 0 },
	{ "screen", "-Scepht= -rxX~", 0, 0 },
	{ "tmux new-session", "-sntxyeFf= -c@", 0, JOINS },
	{ "tmux new", "-sntxyeFf= -c@", 0, JOINS },
	{ "sg", "-c$", 1, JOINS },
	{ "sudo",
	  "-ugpCRrtTUh= --user= --group= --prompt= --host= --role= --type= -D@ --chdir@ -leVvK~ "
	  "--list~ --edit~",
	  0, ASSIGNS },
	{ "doas", "-ua= -C~", 0, 0 },
	{ "pkexec", "--user=", 0, 0 },
	{ "su", "-c$ --command$ -sgG= --shell=", 0, ONLY_CODE },
	{ "runuser", "-c$ --command$ -usgG= --user=", 0, 0 },
	{ "script", "-c$ --command$", 0, ONLY_CODE },
	{ "chroot", "--userspec= --groups=", 1, 0 },
	{ "unshare", "-SGR= -w@", 0, 0 },
	{ "nsenter", "-tSG= --target=", 0, 0 },
	{ "systemd-run", "-upEM= --unit= --property= --setenv=", 0, 0 },
	{ "flock", "-wE= --timeout= --wait= -c$ --command$", 1, 0 },
	{ "watch", "-nq= --interval= -d?", 0, JOINS },
	{ "xargs",
	  "-adELnPs= --arg-file= --delimiter= --max-args= --max-procs= --max-chars= -IJ% -eil? "
	  "--replace?",
	  0, APPENDS },
	{ "parallel", "-jnNaS= --jobs= -I%", 0, JOINS },
	{ "approvd escalate", "--why= --shell$ --config= -c=", 0, 0 },
	{ "git submodule foreach", "", 0, JOINS | RUNNER },
	{ "git submodule --quiet foreach", "", 0, JOINS | RUNNER },
	{ "git difftool", "-x$ --extcmd$", 0, ONLY_CODE },
	{ "git bisect run", "", 0, RUNNER },
	{ "git rebase", "-x$ --exec$ -sX= --onto=", 0, ONLY_CODE },
	{ "npx", "-p= --package= -c$ --call$", 0, RUNNER },
	{ "npm exec", "-pw= --package= -c$ --call$", 0, RUNNER },
	{ "pnpm exec", "", 0, RUNNER },
	{ "yarn exec", "", 0, RUNNER },
	{ "bundle exec", "", 0, RUNNER },
	{ "uv run",
	  "-pw= --python= --with= --project= --group= --extra= --package= --env-file= --directory@",
	  0, RUNNER },
	{ "poetry run", "", 0, RUNNER },
	{ "pipenv run", "", 0, RUNNER },
	{ "conda run", "-np= --name= --prefix= --cwd@", 0, RUNNER },
	{ "mise exec", "-c$ --command$ -C@", 0, RUNNER | AFTER_DASHES },
	{ "mise x", "-c$ --command$ -C@", 0, RUNNER | AFTER_DASHES },
	{ "pnpm dlx", "--package=", 0, RUNNER },
	{ "yarn dlx", "-p= --package=", 0, RUNNER },
	{ "bunx", "-p= --package=", 0, RUNNER },
	{ "uvx", "-pw= --from= --with= --python=", 0, RUNNER },
	{ "pipx run", "--spec= --python=", 0, RUNNER },
	{ "nix develop", "", 0, RUNNER | ONLY_CODE | AFTER_C },
	{ "nix shell", "", 0, RUNNER | ONLY_CODE | AFTER_C },
	{ "nix-shell", "--run$ --command$", 0, RUNNER | ONLY_CODE },
	{ "dotenv", "-ecv=", 0, RUNNER | AFTER_DASHES },
	{ "op run", "--env-file=", 0, RUNNER | AFTER_DASHES },
	{ "doppler run", "--command$", 0, RUNNER | AFTER_DASHES },
	{ "aws-vault exec", "", 1, RUNNER | AFTER_DASHES },
	{ "direnv exec", "", 1, RUNNER },
};

const struct wrapper *wrappers_find(const struct strlist *declared, const struct part *part,
				    size_t *named)
{
	static const struct wrapper plain = { "", "", 0, TRANSPARENT };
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
