#include "sandbox/scanner.h"

#include "sandbox/helper_main.h"
#include "sandbox/plan/dotfile.h"

#include <sys/prctl.h>

static int set_up(void *arg, struct message *setup, struct error *err)
{
	(void)arg;
	(void)setup;
	return helper_confine(&(struct confinement){ 0 }, err);
}

static int scan(struct message *request, struct buf *out, struct error *err)
{
	const char *key = message_take_text(request), *path = message_take_text(request);
	const bool has_logins = message_take_flag(request);
	const bool restores = request->kind == SCANNER_RESTORE;
	struct buf real = BUF_INIT, edited = BUF_INIT;
	struct dotfile_reader reader = { 0 };

	message_take_bytes(request, &real, DOTFILE_MAX_BYTES);
	if (restores)
		message_take_bytes(request, &edited, DOTFILE_MAX_BYTES);
	request->malformed |= !key || !path;
	int rc = message_check(request, err);
	if (rc == 0) {
		/* With both of these, the reader has nothing to look up. */
		text_copy(reader.key.hex, sizeof(reader.key.hex), key);
		strlist_add(&reader.login_files, has_logins ? path : "");
		rc = restores ? dotfile_restore(&reader, path, &real, &edited, out, err)
			      : dotfile_show(&reader, path, &real, out, err);
	}
	dotfile_reader_release(&reader);
	buf_release(&real);
	buf_release(&edited);
	return rc;
}

static void serve(void *arg, int socket)
{
	struct message request = { 0 }, reply = { .kind = SCANNER_DONE };
	struct buf out = BUF_INIT;
	struct error err;
	int rc = message_receive(socket, &request, &err) < 0 ? -1 : scan(&request, &out, &err);

	(void)arg;
	message_add_int(&reply, rc);
	message_add_bytes(&reply, &out);
	if (rc < 0 || message_send(socket, &reply, &err) < 0)
		message_send_error(socket, &err);
	buf_release(&out);
	message_release(&reply);
	message_release(&request);
}

void scanner_serve(void)
{
	prctl(PR_SET_NAME, "approvd-scanner");
	helper_main(&(struct helper_program){ set_up, serve, NULL });
}
