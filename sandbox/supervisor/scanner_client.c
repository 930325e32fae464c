#include "sandbox/supervisor/scanner_client.h"

#include "policy/base/program.h"
#include "sandbox/scanner.h"

struct helper *scanner_client_new(struct terminal *terminal)
{
	static char *const argv[] = { PROGRAM_SELF, "scanner", NULL }, *const env[] = { NULL };

	return helper_new(&(struct helper_options){ "scanner", argv, env, .terminal = terminal });
}

int scanner_client_run(void *helper, const struct dotfile_scan *scan, struct buf *out,
		       struct error *err)
{
	struct message message = { .kind = scan->edited ? SCANNER_RESTORE : SCANNER_SHOW };
	struct decoy_key key;

	if (!scan->reader->key.hex[0]) {
		if (decoy_key_load(&key, err) < 0)
			return -1;
		scan->reader->key = key;
	}
	message_add_text(&message, scan->reader->key.hex);
	message_add_text(&message, scan->path);
	message_add_int(&message, dotfile_has_logins(scan->reader, scan->path));
	message_add_bytes(&message, scan->real);
	if (scan->edited)
		message_add_bytes(&message, scan->edited);
	int rc = helper_exchange(helper, &message, err);
	if (rc == 0) {
		rc = (int)message_take_int(&message, 0, scan->edited ? 0 : DOTFILE_MAX_BYTES);
		/* A line that is put back may be longer than it was in the edit. */
		message_take_bytes(&message, out,
				   scan->real->len + (scan->edited ? scan->edited->len : 0));
		rc = message_check(&message, err) < 0 ? -1 : rc;
	}
	message_release(&message);
	return rc;
}
