#include "sandbox/cli/hook_session.h"

#include "policy/mask/known_secrets.h"
#include "sandbox/asker/reviewer_client.h"

#include <sys/file.h>

enum { FILE_MAX_BYTES = 256 << 20, BATCH_BYTES = 1 << 20, KEPT_SECONDS = 14 * 24 * 3600 };

static int open_file(const char *folder, const char *name, const char *ending, int flags,
		     struct error *err)
{
	char *path = mem_printf("%s/%.32s.%s", folder, name, ending);
	int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | flags, 0600);

	if (fd < 0)
		error_fill(err, -1, "cannot open %s", path);
	free(path);
	return fd;
}

static int lock_and_read(struct hook_session *session, const char *folder, struct error *err)
{
	struct buf text = BUF_INIT;

	if (flock(session->state_fd, LOCK_EX) < 0)
		return error_errno(err, "cannot lock a file in %s", folder);
	int rc = buf_read_fd(&text, session->state_fd, folder, FILE_MAX_BYTES, err);
	/* A state is written over the last one, whose end may remain. A lost one is read afresh. */
	session->conversation.state = json_loads(buf_text(&text), JSON_DISABLE_EOF_CHECK, NULL);
	if (!session->conversation.state) {
		session->conversation.state = json_object();
		path_remove_old(folder, "", KEPT_SECONDS);
	}
	buf_release(&text);
	return rc;
}

int hook_session_open(struct hook_session *session, const struct hook_format *format,
		      const char *id, struct error *err)
{
	char *folder = path_state("sessions"), name[HASH_HEX_SIZE];

	*session = (struct hook_session){ { .format = format, .entries = json_array() }, -1, -1 };
	hash_bytes(id, strlen(id), name);
	if (path_make_folders(folder, err) == 0 &&
	    (session->state_fd = open_file(folder, name, "json", 0, err)) >= 0 &&
	    lock_and_read(session, folder, err) == 0)
		session->entries_fd = open_file(folder, name, "jsonl", O_APPEND, err);
	free(folder);
	return session->entries_fd < 0 ? -1 : 0;
}

int hook_session_save(struct hook_session *session, struct error *err)
{
	struct buf lines = BUF_INIT, state = BUF_INIT;
	json_t *entry;
	char id[33];
	size_t i;

	json_array_foreach (session->conversation.entries, i, entry) {
		hash_random(id, sizeof(id));
		if (!jsonx_get_text(entry, "id"))
			jsonx_set_text(entry, "id", id);
		/* First, so that a line cut short by a crash cannot swallow the next. */
		buf_add_char(&lines, '\n');
		jsonx_dump(&lines, entry);
	}
	json_array_clear(session->conversation.entries);
	jsonx_dump(&state, session->conversation.state);
	int rc = buf_write_fd(&lines, session->entries_fd, "the conversation's entries", err);
	if (rc == 0 && pwrite(session->state_fd, state.data, state.len, 0) != (ssize_t)state.len)
		rc = error_errno(err, "cannot write the conversation's state");
	buf_release(&lines);
	buf_release(&state);
	return rc;
}

bool hook_session_is_full(const struct hook_session *session)
{
	return lseek(session->entries_fd, 0, SEEK_END) > BATCH_BYTES;
}

int hook_session_send(struct hook_session *session, struct known_secrets *secrets,
		      struct reviewer_client *client, const char *thread, struct error *err)
{
	json_t *entries = json_array();
	struct buf lines = BUF_INIT;

	lseek(session->entries_fd, 0, SEEK_SET);
	int rc = buf_read_fd(&lines, session->entries_fd, "the conversation's entries",
			     FILE_MAX_BYTES, err);
	for (char *rest = lines.data, *line; rc == 0 && (line = strsep(&rest, "\n"));)
		json_array_append_new(entries, json_loads(line, 0, NULL));
	if (json_array_size(entries)) {
		known_secrets_mask_entries(secrets, entries);
		rc = reviewer_client_add_entries(client, thread, entries, err);
		if (rc == 0 && ftruncate(session->entries_fd, 0) < 0)
			rc = error_errno(err, "cannot clear the conversation's entries");
	}
	json_decref(entries);
	buf_release(&lines);
	return rc;
}

void hook_session_close(struct hook_session *session)
{
	fd_close(session->entries_fd);
	fd_close(session->state_fd);
	json_decref(session->conversation.state);
	json_decref(session->conversation.entries);
	*session = (struct hook_session){ .state_fd = -1, .entries_fd = -1 };
}
