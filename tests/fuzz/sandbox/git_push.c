/* What is judged of a push must not depend on how its bytes arrive, or on what follows. */
#include "sandbox/proxy/git_push.h"
#include "tests/fuzz/target.h"

static void check(const char *bytes, size_t len, bool gzipped)
{
	struct git_push whole = { .gzipped = gzipped }, again = { .gzipped = gzipped },
			cut = { .gzipped = gzipped };
	struct error err;
	const ssize_t used = git_push_parse(&whole, bytes, len, &err);

	if (used > 0 && (git_push_parse(&again, bytes, (size_t)used, &err) != used ||
			 !json_equal(whole.json, again.json)))
		abort();
	if (used > 0 && !gzipped && git_push_parse(&cut, bytes, (size_t)used - 1, &err) != 0)
		abort();
	if (used <= 0 && whole.json)
		abort();
	json_decref(whole.json);
	json_decref(again.json);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size)
		check((const char *)data, size, *data == 0x1f);
	return 0;
}
