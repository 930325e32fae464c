/* Whatever a terminal sends, each byte of the text was paid for by a byte of input. */
#include "sandbox/asker/keys.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct typed_text typing = { 0 };
	struct keys keys = { 0 };
	char *text;

	for (size_t i = 0; i < size; i++)
		typed_text_edit(&typing, keys_decode(&keys, (char)data[i]));
	text = typed_text_take(&typing);
	if (strlen(text) > size)
		abort();
	free(text);
	return 0;
}
