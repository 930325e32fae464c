#include "sandbox/supervisor/escalation_pty.h"

#include "policy/base/text.h"
#include "sandbox/supervisor/ask/ask.h"
#include "sandbox/supervisor/terminal/terminal.h"

#include <unistd.h>

/* A terminal hands a long write over in pieces. */
enum { GATHER_MS = 20 };

static void advise(const struct escalation_pty *pty, const struct verdict *verdict)
{
	struct buf advice = BUF_INIT, line = BUF_INIT;

	verdict_advise(verdict, &advice);
	text_escape(&line, advice.data);
	buf_add_text(&line, "\r\n");
	relay_write(pty->outer, line.data, line.len);
	buf_release(&advice);
	buf_release(&line);
}

static bool review_input(void *arg, const char *bytes, size_t len)
{
	const struct escalation_pty *pty = arg;
	struct ask_request request = {
		.action = json_pack("{ss so sO}", "kind", "terminal_input", "input",
				    doc_bytes(bytes, len), "command", pty->command),
		.tells_agent = true,
		.caller = &pty->caller,
	};
	struct verdict verdict;

	ask_review(pty->ask, &request, &verdict);
	json_decref(request.action);
	if (!verdict_allows(&verdict))
		advise(pty, &verdict);
	return verdict_allows(&verdict);
}

int escalation_pty_attach(struct escalation_pty *pty, const struct terminal *users,
			  struct launch *launch, struct error *err)
{
	struct relay_options options = { .outer = -1, .arg = pty };
	int *stdio = launch->stdio;

	for (int i = STDERR_FILENO; i >= STDIN_FILENO; i--)
		if (isatty(stdio[i]) && !terminal_is(users, stdio[i]))
			options.outer = stdio[i];
	if (options.outer >= 0 && pty->ask) {
		options.accept = review_input;
		options.gather_ms = GATHER_MS;
	}
	if (options.outer < 0 && terminal_suits_relay(stdio))
		options.outer = stdio[STDIN_FILENO];
	if (options.outer < 0)
		return 0;
	pty->outer = options.outer;
	pty->relay = relay_new(&options, err);
	if (!pty->relay)
		return -1;
	launch->session = SESSION_TERMINAL;
	launch->terminal = relay_inner(pty->relay);
	for (int i = STDIN_FILENO; i <= STDERR_FILENO; i++)
		if (isatty(stdio[i]))
			stdio[i] = launch->terminal;
	return 0;
}
