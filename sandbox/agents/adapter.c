#include "sandbox/agents/adapter.h"

#include "policy/base/text.h"

static const struct adapter *const adapters[] = { &claude_adapter, &codex_adapter,
						  &opencode_adapter };

const struct adapter *adapter_find(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(adapters); i++)
		if (text_is(name, adapters[i]->name))
			return adapters[i];
	return NULL;
}

static bool is_named(const struct tool *tool, const char *name)
{
	if (name && text_ends(tool->name, "*"))
		return strncmp(name, tool->name, strlen(tool->name) - 1) == 0;
	return text_is(name, tool->name);
}

const struct tool *adapter_tool(const struct adapter *adapter, const char *name)
{
	const struct tool *tool = adapter->tools;

	while (tool->name && !is_named(tool, name))
		tool++;
	return tool;
}
