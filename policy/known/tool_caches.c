#include "policy/known/tool_caches.h"

const struct tool_cache tool_caches[] = {
	{ ".cache", "XDG_CACHE_HOME" },
	{ ".npm", "npm_config_cache" },
	{ ".cargo", "CARGO_HOME" },
	{ "go", "GOPATH" },
	{ "go/pkg/mod", "GOMODCACHE" },
	{ ".cache/go-build", "GOCACHE" },
	{ ".config/go/telemetry", "TEST_TELEMETRY_DIR" }, /* every go command writes there */
	{ ".cache/pip", "PIP_CACHE_DIR" },
	{ ".cache/uv", "UV_CACHE_DIR" },
	{ ".gradle", "GRADLE_USER_HOME" },
	{ ".bun/install/cache", "BUN_INSTALL_CACHE_DIR" },
	{ ".nuget/packages", "NUGET_PACKAGES" },
	{ ".yarn/berry", "YARN_GLOBAL_FOLDER" },
	{ ".local/share/pnpm/store", NULL },
	{ ".m2/repository", NULL },
	{ ".ccache", NULL },
	{ 0 },
};
