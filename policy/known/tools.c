#include "policy/known/tools.h"

static const char local_names[] =
	"bash shell monitor exec_command run_shell_command write_stdin read read_file view_image "
	"glob grep write write_file edit multiedit notebookedit replace apply_patch "
	"request_permissions";

static const char *const spellings[] = {
	[TOOLS_UNKNOWN] = "",
	[TOOLS_MCP] = "",
	[TOOLS_FETCH] = "webfetch web_fetch",
	[TOOLS_SEARCH] = "websearch web_search google_web_search",
	[TOOLS_LOCAL] = local_names,
};

enum tools_kind tools_kind_of(const char *name)
{
	char lower[32] = "";

	if (name && text_starts(name, TOOLS_MCP_PREFIX))
		return TOOLS_MCP;
	for (size_t i = 0; name && name[i] && i < sizeof(lower) - 1; i++)
		lower[i] = (char)tolower((unsigned char)name[i]);
	for (enum tools_kind kind = TOOLS_FETCH; kind <= TOOLS_LOCAL; kind++)
		if (text_list_has(spellings[kind], lower))
			return kind;
	return TOOLS_UNKNOWN;
}

const char *tools_spellings(enum tools_kind kind)
{
	return spellings[kind];
}
