/* Masking must leave every byte that a shell gives a meaning to, in order. */
#include "policy/mask.h"

#include "tests/fuzz/target.h"

static void add_syntax(struct buf *out, const char *bytes, size_t len)
{
	for (size_t i = 0; i < len; i++)
		if ((unsigned char)bytes[i] <= ' ' || strchr("|&;<>()$`\\\"'*?[]#~{},!", bytes[i]))
			buf_add_char(out, bytes[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buf masked = BUF_INIT, before = BUF_INIT, after = BUF_INIT;
	bool hid = mask_text(&masked, (const char *)data, size);

	add_syntax(&before, (const char *)data, size);
	add_syntax(&after, buf_text(&masked), masked.len);
	if (before.len != after.len || memcmp(buf_text(&before), buf_text(&after), after.len) != 0)
		abort();
	if (!hid && (masked.len != size || memcmp(buf_text(&masked), data, size) != 0))
		abort();
	buf_release(&masked);
	buf_release(&before);
	buf_release(&after);
	return 0;
}
