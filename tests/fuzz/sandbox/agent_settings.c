/* Blanking comments and trailing commas never changes what plain JSON means. */
#include "sandbox/agents/settings.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = mem_strndup((const char *)data, size);
	struct error err;
	json_t *plain = jsonx_parse(text, strlen(text), &err);
	json_t *settings = settings_parse_json(text, &err);

	if (json_is_object(plain) && !json_equal(plain, settings))
		abort();
	json_decref(plain);
	json_decref(settings);
	free(text);
	return 0;
}
