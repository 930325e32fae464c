#include "sandbox/supervisor/command.h"
#include "sandbox/supervisor/process.h"
#include "tests/unit/unit.h"

#include <arpa/inet.h>

/* A process that prints its id and stays, with these words in its arguments. */
#define PARKED(words) "sh -c 'echo $$; sleep 60; :' '" words "'"

/* A shell that stands for the agent: it runs each line that it is sent. */
struct fixture {
	pid_t shell;
	FILE *in;
	FILE *out;
	struct commands *commands;
};

static int start(void **state)
{
	struct fixture *fixture = calloc(1, sizeof(*fixture));
	int in[2], out[2];

	*state = fixture;
	if (pipe2(in, O_CLOEXEC) < 0 || pipe2(out, O_CLOEXEC) < 0)
		return -1;
	fixture->shell = fork();
	if (fixture->shell == 0) {
		setpgid(0, 0);
		dup2(in[0], 0);
		dup2(out[1], 1);
		execlp("sh", "sh", NULL);
		_exit(127);
	}
	close(in[0]);
	close(out[1]);
	fixture->in = fdopen(in[1], "w");
	fixture->out = fdopen(out[0], "r");
	return 0;
}

static int stop(void **state)
{
	struct fixture *fixture = *state;

	kill(-fixture->shell, SIGKILL);
	kill(fixture->shell, SIGKILL);
	waitpid(fixture->shell, NULL, 0);
	fclose(fixture->in);
	fclose(fixture->out);
	commands_free(fixture->commands);
	free(fixture);
	return 0;
}

static void next_tick(void)
{
	for (int64_t now = process_now(); process_now() == now;)
		usleep(1000);
}

/* Runs a line in the background, and returns the process id that it prints. */
static pid_t spawn(struct fixture *fixture, const char *line)
{
	char reply[32];

	fprintf(fixture->in, "%s &\n", line);
	fflush(fixture->in);
	assert_non_null(fgets(reply, sizeof(reply), fixture->out));
	return (pid_t)strtol(reply, NULL, 10);
}

static struct command find(struct fixture *fixture, pid_t pid)
{
	struct command command;
	struct error err;

	assert_int_equal(commands_find(fixture->commands, pid, &command, &err), 0);
	return command;
}

static void assert_call(struct fixture *fixture, pid_t pid, const char *id)
{
	struct command command = find(fixture, pid);

	assert_string_equal(command.tool_call ? command.tool_call : "none", id ? id : "none");
	assert_int_equal(command.agents_own, !id);
	command_release(&command);
}

static void the_highest_program_is_the_command(void **state)
{
	struct fixture *fixture = *state;
	struct command one, again, other;
	pid_t pid = spawn(fixture, "timeout --foreground 60 " PARKED("one"));

	fixture->commands = commands_new(false);
	commands_set_main(fixture->commands, 0, environ);
	one = find(fixture, pid);
	again = find(fixture, pid);
	other = find(fixture, spawn(fixture, PARKED("other")));
	assert_string_equal(one.argv.items[0], "timeout");
	assert_string_equal(path_name(one.executable), "timeout");
	assert_string_equal(other.argv.items[0], "sh");
	assert_ptr_equal(one.grants, again.grants);
	assert_ptr_not_equal(one.grants, other.grants);
	assert_string_equal(one.id, again.id);
	assert_string_not_equal(one.id, other.id);
	assert_false(one.agents_own);
	command_release(&one);
	command_release(&again);
	command_release(&other);
}

static void a_process_elsewhere_has_no_command(void **state)
{
	struct fixture *fixture = *state;
	struct command command;
	struct error err;

	fixture->commands = commands_new(false);
	assert_int_equal(commands_find(fixture->commands, getppid(), &command, &err), -1);
	assert_non_null(strstr(err.text, "not in the sandbox"));
}

static void overlapping_calls_are_told_apart_by_their_text(void **state)
{
	struct fixture *fixture = *state;
	pid_t helper = spawn(fixture, PARKED("helper"));

	next_tick();
	fixture->commands = commands_new(true);
	commands_begin_call(fixture->commands, "a", "echo 'first job'", "/", NULL);
	commands_begin_call(fixture->commands, "b", "echo 'second job'", "/", NULL);
	assert_call(fixture, spawn(fixture, PARKED("eval echo \"first job\"")), "a");
	assert_call(fixture, spawn(fixture, PARKED("eval echo \"second job\"")), "b");
	assert_call(fixture, helper, NULL);
	assert_call(fixture, fixture->shell, NULL);
}

static void the_agent_belongs_to_a_tool_of_its_own_while_it_lasts(void **state)
{
	struct fixture *fixture = *state;

	fixture->commands = commands_new(true);
	commands_begin_call(fixture->commands, "edit", NULL, "/", NULL);
	assert_call(fixture, fixture->shell, "edit");
	commands_end_call(fixture->commands, "edit");
	assert_call(fixture, fixture->shell, NULL);
}

static void what_does_not_descend_from_the_agent_is_a_plain_command(void **state)
{
	struct fixture *fixture = *state;
	pid_t agent = spawn(fixture, PARKED("agent"));
	struct command other;

	fixture->commands = commands_new(true);
	commands_set_main(fixture->commands, agent, environ);
	assert_call(fixture, agent, NULL);
	other = find(fixture, spawn(fixture, PARKED("orphan")));
	assert_false(other.agents_own);
	assert_null(other.executable);
	command_release(&other);
}

static void what_the_hook_allowed_ends_with_the_call(void **state)
{
	json_t *allowed = json_pack("[{s:s, s:s, s:s, s:s}]", "kind", "file", "op", "delete",
				    "path", "/old/", "scope", "subtree");
	struct fixture *fixture = *state;
	struct command during, after;
	pid_t pid;

	next_tick();
	fixture->commands = commands_new(true);
	commands_begin_call(fixture->commands, "a", "rm -rf /old", "/", allowed);
	pid = spawn(fixture, PARKED("job"));
	during = find(fixture, pid);
	commands_end_call(fixture->commands, NULL);
	after = find(fixture, pid);
	assert_int_equal(grants_find_file(during.grants, FILE_DELETE, "/old", true),
			 DECISION_ALLOW);
	assert_int_equal(grants_find_file(during.grants, FILE_WRITE, "/old", true),
			 DECISION_REVIEW);
	assert_int_equal(grants_find_file(after.grants, FILE_DELETE, "/old", true),
			 DECISION_REVIEW);
	assert_string_equal(after.shell, "rm -rf /old");
	next_tick();
	assert_call(fixture, spawn(fixture, PARKED("later")), NULL);
	command_release(&during);
	command_release(&after);
	json_decref(allowed);
}

static void a_connection_leads_to_the_process_that_made_it(void **state)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), connection;
	socklen_t len = sizeof(address);
	struct fixture *fixture = *state;
	struct command command;
	struct error err;
	char line[128];

	assert_int_equal(bind(server, (struct sockaddr *)&address, len) | listen(server, 1) |
				 getsockname(server, (struct sockaddr *)&address, &len),
			 0);
	snprintf(line, sizeof(line),
		 "bash -c 'exec 3<>/dev/tcp/127.0.0.1/%d; echo $$; read <&3' client",
		 ntohs(address.sin_port));
	spawn(fixture, line);
	connection = accept(server, NULL, NULL);
	fixture->commands = commands_new(false);
	assert_int_equal(commands_find_peer(fixture->commands, connection, &command, &err), 0);
	assert_string_equal(command.argv.items[3], "client");
	command_release(&command);
	assert_int_equal(commands_find_peer(fixture->commands, server, &command, &err), -1);
	close(connection);
	close(server);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)
	const struct CMUnitTest tests[] = {
		TEST(the_highest_program_is_the_command),
		TEST(a_process_elsewhere_has_no_command),
		TEST(overlapping_calls_are_told_apart_by_their_text),
		TEST(the_agent_belongs_to_a_tool_of_its_own_while_it_lasts),
		TEST(what_does_not_descend_from_the_agent_is_a_plain_command),
		TEST(what_the_hook_allowed_ends_with_the_call),
		TEST(a_connection_leads_to_the_process_that_made_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
