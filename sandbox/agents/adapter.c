#include "sandbox/agents/adapter.h"

#include "policy/base/text.h"

static const struct adapter *const adapters[] = { &claude_adapter, &codex_adapter,
						  &opencode_adapter };

const struct adapter *adapter_find(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(adapters); i++)
		if (text_is(name, adapters[i]->format.name))
			return adapters[i];
	return NULL;
}
const struct hook_format *adapter_find_format(const char *name)
{
	const struct adapter *adapter = adapter_find(name);

	return adapter ? &adapter->format : NULL;
}
