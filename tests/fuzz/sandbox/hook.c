/* The first line is a hook's input, and every line a transcript's row, for each of the agents. */
#include "policy/entry.h"
#include "sandbox/agents/chronicle.h"
#include "sandbox/agents/tooluse.h"
#include "sandbox/agents/transcript.h"
#include "sandbox/supervisor/words.h"
#include "tests/fuzz/target.h"

#include <sys/mman.h>
#include <unistd.h>

static void play(const struct adapter *adapter, const json_t *input, int transcript)
{
	struct journal journal = { adapter, words_new(), json_object(), json_array(), false };
	struct tooluse call = { 0 };
	struct event event;
	struct error err;

	if (event_init(&event, input, &err) < 0) {
		transcript_read(&journal, transcript);
	} else {
		if (chronicle_add(&journal, &event, transcript) == SPEAKER_USER)
			abort();
		if (event_decides(event.kind) && tooluse_init(&call, &journal, &event, &err) == 0 &&
		    call.class == TOOL_EDIT && call.paths.count != 1)
			abort();
	}
	/* The user has said nothing, so no input may give an entry the user's authority. */
	for (size_t i = 0; i < json_array_size(journal.entries); i++) {
		enum entry_role role = entry_role(json_array_get(journal.entries, i));

		if (role == ENTRY_USER || role == ENTRY_GOAL)
			abort();
	}
	tooluse_release(&call);
	words_free(journal.words);
	json_decref(journal.state);
	json_decref(journal.entries);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *end = memchr(data, '\n', size);
	int transcript = memfd_create("transcript", MFD_CLOEXEC);
	struct error err;
	json_t *input = doc_parse((const char *)data, end ? (size_t)(end - data) : size, &err);

	if (write(transcript, data, size) != (ssize_t)size)
		abort();
	play(&claude_adapter, input, transcript);
	play(&codex_adapter, input, transcript);
	play(&opencode_adapter, input, transcript);
	json_decref(input);
	close(transcript);
	return 0;
}
