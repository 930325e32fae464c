#include "policy/known/programs.h"

bool programs_is_shell(const char *name)
{
	return text_list_has("sh ash bash rbash dash zsh ksh mksh fish csh tcsh", name);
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
