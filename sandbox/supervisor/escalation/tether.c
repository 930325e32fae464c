#include "sandbox/supervisor/escalation/tether.h"

#include "policy/base/text.h"
#include "sandbox/supervisor/ask.h"
#include "sandbox/supervisor/terminal/terminal.h"

#include <unistd.h>

/* A terminal hands a long write over in pieces. */
enum { GATHER_MS = 20 };

static void advise(const struct tether *tether, const struct verdict *verdict)
{
	struct buf advice = BUF_INIT, line = BUF_INIT;

	verdict_advise(verdict, &advice);
	text_escape(&line, advice.data);
	buf_add_text(&line, "\r\n");
	relay_write(tether->outer, line.data, line.len);
	buf_release(&advice);
	buf_release(&line);
}

static bool review_input(void *arg, const char *bytes, size_t len)
{
	const struct tether *tether = arg;
	struct ask_request request = {
		.action = json_pack("{ss so sO}", "kind", "terminal_input", "input",
				    doc_bytes(bytes, len), "command", tether->command),
		.tells_agent = true,
		.caller = tether->caller,
	};
	struct verdict verdict;

	ask_review(tether->ask, &request, &verdict);
	json_decref(request.action);
	if (!verdict_allows(&verdict))
		advise(tether, &verdict);
	return verdict_allows(&verdict);
}

int tether_attach(struct tether *tether, const struct terminal *users, struct launch *launch,
		  struct error *err)
{
	struct relay_options options = { .outer = -1, .arg = tether };
	int *stdio = launch->stdio;

	for (int i = STDERR_FILENO; i >= STDIN_FILENO; i--)
		if (isatty(stdio[i]) && !terminal_is(users, stdio[i]))
			options.outer = stdio[i];
	if (options.outer >= 0 && tether->ask) {
		options.accept = review_input;
		options.gather_ms = GATHER_MS;
	}
	if (options.outer < 0 && terminal_suits_relay(stdio))
		options.outer = stdio[STDIN_FILENO];
	if (options.outer < 0)
		return 0;
	tether->outer = options.outer;
	tether->relay = relay_new(&options, err);
	if (!tether->relay)
		return -1;
	launch->session = SESSION_TERMINAL;
	launch->terminal = relay_inner(tether->relay);
	for (int i = STDIN_FILENO; i <= STDERR_FILENO; i++)
		if (isatty(stdio[i]))
			stdio[i] = launch->terminal;
	return 0;
}
