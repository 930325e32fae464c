/* Whatever a terminal sends, each byte of the draft was paid for by a byte of input. */
#include "sandbox/supervisor/terminal/draft.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct draft draft = { 0 };
	struct keys keys = { 0 };
	char *text;

	for (size_t i = 0; i < size; i++)
		draft_edit(&draft, keys_decode(&keys, (char)data[i]));
	text = draft_take(&draft);
	if (strlen(text) > size)
		abort();
	free(text);
	return 0;
}
