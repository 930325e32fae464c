/* Any text can be read as each of the other tools' formats. */
#include "sandbox/cli/credentials/formats.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	json_t *(*const readers[])(const char *) = { formats_read_ini, formats_read_yaml,
						     formats_read_xml, formats_read_netrc };
	char *text = mem_strndup((const char *)data, size);

	for (size_t i = 0; i < COUNT_OF(readers); i++) {
		json_t *settings = readers[i](text);

		if (!settings)
			abort();
		json_decref(settings);
	}
	free(text);
	return 0;
}
