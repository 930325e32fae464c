/* A record that is accepted must be accepted again as the relay writes it, with the same action. */
#include "policy/record.h"

#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buf relayed = BUF_INIT, before = BUF_INIT, after = BUF_INIT;
	struct record first, second;
	struct error err = { 0 };

	if (record_parse(&first, (const char *)data, size, &err) < 0) {
		if (!err.text[0])
			abort();
		return 0;
	}
	jsonx_dump(&relayed, first.json);
	if (record_parse(&second, relayed.data, relayed.len, &err) < 0)
		abort();
	action_describe(&first.action, &before);
	action_describe(&second.action, &after);
	if (first.action.kind != second.action.kind ||
	    !text_is(buf_text(&before), buf_text(&after)))
		abort();
	record_release(&first);
	record_release(&second);
	buf_release(&relayed);
	buf_release(&before);
	buf_release(&after);
	return 0;
}
