#include "sandbox/proxy/git_push.h"
#include "tests/unit/unit.h"

#define ZLIB_CONST
#include <zlib.h>

#define A "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
#define B "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"
#define NONE "0000000000000000000000000000000000000000"
#define LONG A "cccccccccccccccccccccccc"
#define MAIN A " " B " refs/heads/main"
#define PACK "|=PACK@@@\2@@@\3"
#define CERTIFICATE "push-cert@ atomic|certificate version 0.1\n|nonce 1\n|\n|" MAIN "\n|"
#define SIGNATURE "-----BEGIN SSH SIGNATURE-----\n|U1NI\n|"
#define REF(name, old, new) "{\"ref\":\"" name "\",\"old\":\"" old "\",\"new\":\"" new "\"}"
#define REFS "{\"refs\":[" REF("refs/heads/main", A, B)

/* Lines are between bars. An empty one is a flush, one with = is as it stands, and @ is a NUL. */
static void encode(struct buf *out, const char *lines)
{
	for (const char *at = lines; at; at = strchr(at, '|') ? strchr(at, '|') + 1 : NULL) {
		const size_t len = strcspn(at, "|");

		if (*at != '=')
			buf_printf(out, "%04zx", len ? len + 4 : 0);
		for (size_t i = *at == '='; i < len; i++)
			buf_add_char(out, (char)(at[i] == '@' ? '\0' : at[i]));
	}
}

static void gzip(struct buf *bytes)
{
	struct buf packed = BUF_INIT;
	z_stream stream = { .next_in = (const Bytef *)bytes->data,
			    .avail_in = (uInt)bytes->len,
			    .next_out = (Bytef *)buf_reserve(&packed, bytes->len + 100),
			    .avail_out = (uInt)bytes->len + 100 };

	assert_int_equal(deflateInit2(&stream, 6, Z_DEFLATED, 31, 8, Z_DEFAULT_STRATEGY), Z_OK);
	assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
	buf_set_len(&packed, stream.total_out);
	deflateEnd(&stream);
	buf_release(bytes);
	*bytes = packed;
}

/* expected is the JSON, or a part of the error. */
static void check(const char *lines, bool gzipped, const char *expected)
{
	struct git_push push = { .gzipped = gzipped };
	struct buf bytes = BUF_INIT, text = BUF_INIT;
	struct error err = { 0 };

	encode(&bytes, lines);
	if (gzipped)
		gzip(&bytes);
	const ssize_t used = git_push_parse(&push, bytes.data, bytes.len, &err);
	if (*expected == '{') {
		assert_int_equal(used, bytes.len);
		jsonx_dump(&text, push.json);
		assert_string_equal(text.data, expected);
	} else if (used != -1 || !strstr(err.text, expected)) {
		fail_msg("%.200s gave %zd: %s", lines, used, err.text);
	}
	json_decref(push.json);
	buf_release(&bytes);
	buf_release(&text);
}

static void check_both(const char *const (*cases)[2], size_t count)
{
	for (size_t i = 0; i < 2 * count; i++)
		check(cases[i / 2][0], i % 2, cases[i / 2][1]);
}

static void each_form_of_a_push_gives_its_refs(void **state)
{
	static const char *const cases[][2] = {
		{ "", "{\"refs\":[]}" },
		{ MAIN "@ report-status|" PACK, REFS "],\"objects\":3}" },
		{ "shallow " A "\n|" MAIN "@\n|" A " " NONE " refs/tags/v1\n|" PACK,
		  REFS "," REF("refs/tags/v1", A, NONE) "],\"objects\":3}" },
		{ A " " NONE " refs/heads/a@|", "{\"refs\":[" REF("refs/heads/a", A, NONE) "]}" },
		{ MAIN "@ push-options||ci.skip|" PACK,
		  REFS "],\"options\":[\"ci.skip\"],\"objects\":3}" },
		{ CERTIFICATE SIGNATURE "push-cert-end\n|" PACK,
		  REFS "],\"signed\":true,\"objects\":3}" },
		{ LONG " " LONG " refs/a|" PACK,
		  "{\"refs\":[" REF("refs/a", LONG, LONG) "],\"objects\":3}" },
	};

	(void)state;
	check_both(cases, COUNT_OF(cases));
}

static void what_a_server_could_read_otherwise_is_refused(void **state)
{
	static const char *const cases[][2] = {
		{ "=0001", "pkt-lines" },
		{ "=+020", "pkt-lines" },
		{ "=fff0", "longer than 2048" },
		{ A " " LONG " refs/a|" PACK, "two object ids" },
		{ A " " B " HEAD|" PACK, "ref's name" },
		{ A " " B " refs/tags/../heads/main|" PACK, "ref's name" },
		{ MAIN "\n" MAIN "2|" PACK, "control character" },
		{ MAIN "|" MAIN "2@ push-options|" PACK, "control character" },
		{ MAIN "@\tpush-options|" PACK, "control character" },
		{ MAIN "@ push-options=1||ci.skip.now|" PACK, "no pack" },
		{ MAIN "|shallow " A "|" PACK, "two object ids" },
		{ MAIN "|push-cert|" PACK, "two object ids" },
		{ CERTIFICATE SIGNATURE MAIN "2\n|push-cert-end\n|" PACK, "after the signature" },
		{ CERTIFICATE SIGNATURE SIGNATURE "push-cert-end\n|" PACK, "after the signature" },
		{ CERTIFICATE SIGNATURE "push-cert-end\n|" MAIN "2|" PACK, "follows its cert" },
		{ CERTIFICATE MAIN "|2\n|" SIGNATURE "push-cert-end\n|" PACK, "has no end" },
		{ CERTIFICATE SIGNATURE PACK, "has no end" },
		{ CERTIFICATE "push-cert-end\n|" PACK, "no signature" },
		{ "push-cert|" MAIN "\n|\n|" SIGNATURE "push-cert-end\n|" PACK, "unknown header" },
	};

	(void)state;
	check_both(cases, COUNT_OF(cases));
	check("|" MAIN "|" PACK, true, "something follows");
	check(MAIN, true, "do not end");
}

static void check_many(const char *start, const char *line, size_t count, const char *expected)
{
	struct buf lines = BUF_INIT;

	buf_add_text(&lines, start);
	for (size_t i = 0; i < count; i++)
		buf_printf(&lines, "|%s", line);
	check(lines.data, false, expected);
	check(lines.data, true, expected);
	buf_release(&lines);
}

static void each_limit_is_named(void **state)
{
	(void)state;
	check_many(MAIN, MAIN, GIT_PUSH_MAX_REFS, "more than 4096 refs");
	check_many(MAIN "@ push-options|", "a", GIT_PUSH_MAX_OPTIONS + 1, "more than 64 options");
	check_many("shallow " A, "shallow " A, GIT_PUSH_MAX_BYTES / 50, "within 1048576 bytes");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_form_of_a_push_gives_its_refs),
		cmocka_unit_test(what_a_server_could_read_otherwise_is_refused),
		cmocka_unit_test(each_limit_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
