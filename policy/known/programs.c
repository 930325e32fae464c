#include "policy/known/programs.h"

bool programs_is_shell(const char *name)
{
	return text_list_has("sh ash bash rbash dash zsh ksh mksh fish csh tcsh", name);
}

bool programs_shell_option_takes_next(const char *word)
{
	return word[1] == '-' ? text_list_has("--rcfile --init-file", word)
			      : strpbrk(word, "oO") != NULL;
}

bool programs_is_interpreter(const char *name)
{
	return programs_is_shell(name) ||
	       text_list_matches("python* pypy* node nodejs bun deno ruby* perl* php* lua* busybox "
				 "ld-*.so ld-linux* ld-musl* ld.so",
				 name);
}

bool programs_has_one_job(const char *name)
{
	return text_list_has(
		"install cp mv ln mkdir rm rmdir touch chmod chgrp tee sed strip ranlib "
		"tar bsdtar unzip cpio gzip rsync curl wget",
		name);
}

bool programs_is_system(const char *program)
{
	static const char *const folders[] = {
		"",       "/bin/",      "/usr/bin/",         "/usr/local/bin/",
		"/sbin/", "/usr/sbin/", "/opt/homebrew/bin/"
	};
	size_t len = (size_t)(path_name(program) - program);

	for (size_t i = 0; i < COUNT_OF(folders); i++)
		if (strlen(folders[i]) == len && strncmp(program, folders[i], len) == 0)
			return true;
	return false;
}

bool programs_load_project(const char *name)
{
	return text_list_has(
		"make gmake just task mise rake ninja cmake bazel gradle mvn sbt mix dotnet "
		"cargo go npm npx pnpm pnpx yarn bun bunx deno node tsx ts-node uv poetry "
		"pipenv pdm hatch tox nox pytest bundle composer pre-commit lefthook "
		"direnv nix-shell eslint prettier",
		name);
}

const struct tool_cache tool_caches[] = {
	{ ".cache", .variable = "XDG_CACHE_HOME" },
	{ ".npm", .variable = "npm_config_cache" },
	{ ".cargo", .variable = "CARGO_HOME", "config config.toml credentials credentials.toml" },
	{ "go", .variable = "GOPATH" },
	{ "go/pkg/mod", .variable = "GOMODCACHE" },
	{ ".cache/go-build", .variable = "GOCACHE" },
	{ ".config/go/telemetry",
	  .variable = "TEST_TELEMETRY_DIR" }, /* every go command writes there */
	{ ".cache/pip", .variable = "PIP_CACHE_DIR" },
	{ ".cache/uv", .variable = "UV_CACHE_DIR" },
	{ ".gradle", .variable = "GRADLE_USER_HOME", "gradle.properties init.gradle init.d" },
	{ ".bun/install/cache", .variable = "BUN_INSTALL_CACHE_DIR" },
	{ ".nuget/packages", .variable = "NUGET_PACKAGES" },
	{ ".yarn/berry", .variable = "YARN_GLOBAL_FOLDER" },
	{ ".local/share/pnpm/store", .variable = NULL },
	{ ".m2/repository", .variable = NULL },
	{ ".ccache", .variable = NULL },
	{ 0 },
};
