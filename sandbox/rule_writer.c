#include "sandbox/rule_writer.h"

#include "policy/rules/remember.h"
#include "sandbox/helper_main.h"

#include <sys/prctl.h>

/* The file may be a link, and is then replaced where it really lies. */
static int set_up(void *arg, struct message *setup, struct error *err)
{
	struct confinement confinement = { .replaces_files = true };
	char **folder = arg;

	*folder = message_take_copy(setup);
	if (message_check(setup, err) < 0 || path_make_folders(*folder, err) < 0)
		return -1;
	char *path = path_resolve(*folder, REMEMBER_FILE), *real = realpath(path, NULL);
	strlist_add(&confinement.writable, *folder);
	if (real)
		strlist_take(&confinement.writable, path_resolve(real, ".."));
	int rc = helper_confine(&confinement, err);
	strlist_release(&confinement.writable);
	free(real);
	free(path);
	return rc;
}

static int add_rules(const char *folder, struct message *request, struct error *err)
{
	const bool allow = message_take_flag(request);
	struct strlist heads = STRLIST_INIT;

	message_take_texts(request, &heads);
	int rc = message_check(request, err) < 0 ? -1 : remember_rules(folder, &heads, allow, err);
	strlist_release(&heads);
	return rc;
}

static void serve(void *arg, int socket)
{
	char *const *folder = arg;
	struct message request = { 0 };
	struct error err;

	if (message_receive(socket, &request, &err) < 0 || add_rules(*folder, &request, &err) < 0 ||
	    message_send(socket, &(struct message){ .kind = RULE_WRITER_DONE }, &err) < 0)
		message_send_error(socket, &err);
	message_release(&request);
}

void rule_writer_serve(void)
{
	char *folder = NULL;

	prctl(PR_SET_NAME, "approvd-rules");
	helper_main(&(struct helper_program){ set_up, serve, &folder });
}
