#include "sandbox/cli/credentials/credential_finder.h"

#include "policy/base/program.h"
#include "sandbox/cli/credentials/trust.h"
#include "sandbox/helper_main.h"
#include "sandbox/supervisor/network/credentials_protocol.h"

#include <sys/prctl.h>

struct helper *credential_finder_new(const struct run_setup *setup, struct terminal *terminal)
{
	static char *const argv[] = { PROGRAM_SELF, "credential-finder", NULL };

	return helper_new(&(struct helper_options){ .name = "credential finder",
						    .argv = argv,
						    .env = environ,
						    .arg = (void *)setup,
						    .terminal = terminal,
						    .more_seconds = CREDENTIALS_FETCH_SECONDS });
}

static int set_up(void *arg, struct message *setup, struct error *err)
{
	(void)arg;
	return message_check(setup, err) < 0 ? -1 : helper_end_with_supervisor(err);
}

static void serve(void *arg, int socket)
{
	struct message question = { 0 }, answer = { 0 };
	struct error err;
	int rc = message_receive(socket, &question, &err);

	answer.kind = question.kind;
	if (rc == 0 && question.kind == CREDENTIALS_FIND) {
		message_add_texts(&answer, NULL);
		message_add_texts(&answer, NULL);
	} else if (rc == 0 && question.kind == CREDENTIALS_TRUST) {
		rc = trust_answer(arg, &question, &answer, &err);
	} else if (rc == 0) {
		rc = error_set(&err, "no credential is bound to this host");
	}
	if (rc < 0 || message_send(socket, &answer, &err) < 0)
		message_send_error(socket, &err);
	message_release(&question);
	message_release(&answer);
}

void credential_finder_serve(void)
{
	confine_memory();
	prctl(PR_SET_NAME, "approvd-logins");
	helper_main(&(struct helper_program){
		set_up, serve, &(struct trust_files){ .lock = PTHREAD_MUTEX_INITIALIZER } });
}
