/* The first line is a hook's input, and every line a transcript's row, for each of the agents. */
#include "policy/entry.h"
#include "sandbox/agents/adapter.h"
#include "sandbox/inspector/hook/conversation.h"
#include "sandbox/inspector/hook/tool_call.h"
#include "tests/fuzz/target.h"

#include <sys/mman.h>

static const struct adapter *const adapters[] = { ADAPTERS };

static void play(const struct adapter *adapter, const json_t *input, int transcript)
{
	struct conversation conversation = { &adapter->format, true, json_object(), json_array(),
					     false };
	struct tool_call call = { 0 };
	struct event event;
	struct error err;

	if (event_init(&event, input, &err) < 0) {
		transcript_read(&conversation, transcript);
	} else {
		if (conversation_add_event(&conversation, &event, transcript))
			abort();
		if (event_decides(event.kind) &&
		    tool_call_init(&call, &conversation, &event, &err) == 0 &&
		    call.class == TOOL_EDIT && call.paths.count != 1)
			abort();
	}
	/* The user has said nothing, so no input may give an entry the user's authority. */
	for (size_t i = 0; i < json_array_size(conversation.entries); i++) {
		enum entry_role role = entry_role(json_array_get(conversation.entries, i));

		if (role == ENTRY_USER || role == ENTRY_GOAL)
			abort();
	}
	tool_call_release(&call);
	json_decref(conversation.state);
	json_decref(conversation.entries);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *end = memchr(data, '\n', size);
	int transcript = memfd_create("transcript", MFD_CLOEXEC);
	struct error err;
	json_t *input = jsonx_parse((const char *)data, end ? (size_t)(end - data) : size, &err);

	if (write(transcript, data, size) != (ssize_t)size)
		abort();
	for (size_t i = 0; i < COUNT_OF(adapters); i++)
		play(adapters[i], input, transcript);
	json_decref(input);
	close(transcript);
	return 0;
}
