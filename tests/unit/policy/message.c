#include "policy/base/message.h"

#include "tests/unit/unit.h"

static void a_message_arrives_with_its_values_and_descriptors(void **state)
{
	json_t *json = json_pack("{ss}", "name", "hook"), *copy;
	struct message sent = { .kind = 7, .fd_count = 2 }, received = { 0 };
	struct error err;

	(void)state;
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, sent.fds), 0);
	message_add_int(&sent, -3);
	message_add_text(&sent, "\xff");
	message_add_text(&sent, NULL);
	message_add_json(&sent, json);
	assert_int_equal(message_send(sent.fds[0], &sent, &err), 0);
	assert_int_equal(message_receive(sent.fds[1], &received, &err), 0);
	assert_int_equal(received.kind, 7);
	assert_int_equal(message_take_int(&received, -3, 0), -3);
	assert_string_equal(message_take_text(&received), "\xff");
	assert_null(message_take_text(&received));
	assert_int_equal(message_check(&received, &err), -1);
	assert_true(json_equal(json, copy = message_take_json(&received)));
	assert_int_equal(message_check(&received, &err), 0);
	assert_int_equal(received.fd_count, 2);
	for (size_t i = 0; i < 2; i++) {
		assert_int_equal(fcntl(received.fds[i], F_GETFD), FD_CLOEXEC);
		close(sent.fds[i]);
	}
	message_release(&sent);
	message_release(&received);
	json_decref(json);
	json_decref(copy);
}

static void a_bad_frame_is_an_error(void **state)
{
	static const struct {
		uint32_t header[2];
		const char *error;
	} cases[] = {
		{ { 1, MESSAGE_MAX_BYTES + 1 }, "larger" },
		{ { 1, MESSAGE_MAX_BYTES }, "closed" },
		{ { 0, 0 }, "malformed" },
	};
	struct message message = { 0 };
	struct error err;
	int pair[2];

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
		assert_true(write(pair[0], cases[i].header, sizeof(cases[i].header)) > 0);
		close(pair[0]);
		assert_int_equal(message_receive(pair[1], &message, &err), -1);
		assert_non_null(strstr(err.text, cases[i].error));
		close(pair[1]);
	}
	message_release(&message);
}

static void a_bad_value_reads_as_zero_and_spoils_the_message(void **state)
{
	static const struct {
		int64_t len;
		const char bytes[16];
	} texts[] = {
		{ 3, "a\0b" }, { 1, "ab" }, { 16, "" }, { -2, "" }, { 13, "{\"a\":1,\"a\":2}" }
	};
	struct message message = { 0 };

	(void)state;
	message_add_int(&message, 2);
	message_add_int(&message, 1);
	assert_false(message_take_flag(&message));
	assert_false(message_take_flag(&message));
	assert_true(message.malformed);
	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		message_release(&message);
		buf_add(&message.body, &texts[i], sizeof(texts[i]));
		assert_null(message_take_json(&message));
		assert_true(message.malformed);
	}
	message_release(&message);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_message_arrives_with_its_values_and_descriptors),
		cmocka_unit_test(a_bad_frame_is_an_error),
		cmocka_unit_test(a_bad_value_reads_as_zero_and_spoils_the_message),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
