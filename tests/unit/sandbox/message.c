#include "sandbox/supervisor/control/message.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

static void a_message_arrives_with_its_descriptors(void **state)
{
	json_t *sent = json_pack("{ss}", "name", "hook"), *received;
	int pair[2], fds[CONTROL_MAX_FDS];
	size_t fd_count = 0;
	struct error err;

	(void)state;
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
	assert_int_equal(control_message_send(pair[0], sent, pair, 2, &err), 0);
	received = control_message_receive(pair[1], fds, &fd_count, &err);
	assert_true(json_equal(sent, received));
	assert_int_equal(fd_count, 2);
	for (size_t i = 0; i < 2; i++) {
		assert_int_equal(fcntl(fds[i], F_GETFD), FD_CLOEXEC);
		close(fds[i]);
		close(pair[i]);
	}
	json_decref(sent);
	json_decref(received);
}

static void a_bad_message_is_an_error(void **state)
{
	static const struct {
		uint32_t len;
		const char *bytes;
		const char *error;
	} cases[] = {
		{ CONTROL_MAX_BYTES + 1, "{}", "larger" },
		{ CONTROL_MAX_BYTES, "{}", "cut short" },
		{ 13, "{\"a\":1,\"a\":2}", "duplicate" },
	};
	struct error err;
	int pair[2];

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
		assert_true(write(pair[0], &cases[i].len, sizeof(cases[i].len)) > 0);
		assert_true(write(pair[0], cases[i].bytes, strlen(cases[i].bytes)) > 0);
		close(pair[0]);
		assert_null(control_message_receive(pair[1], NULL, NULL, &err));
		assert_non_null(strstr(err.text, cases[i].error));
		close(pair[1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_message_arrives_with_its_descriptors),
		cmocka_unit_test(a_bad_message_is_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
