#include "policy/known/editor_files.h"

const char *const editor_files[] = {
	".envrc",
	".vscode/tasks.json",
	".vscode/launch.json",
	".vscode/settings.json", /* names the linters and interpreters that extensions start */
	".vscode/mcp.json",
	".zed/tasks.json",
	".zed/debug.json",
	".zed/settings.json",
	".idea/runConfigurations",
	".idea/watcherTasks.xml",
	".nvim.lua",
	".nvimrc",
	".exrc",
	".dir-locals.el",
	NULL,
};
