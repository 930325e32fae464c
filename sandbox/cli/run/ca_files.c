#include "sandbox/cli/run/ca_files.h"

#include "policy/base/program.h"
#include "policy/base/real_path.h"
#include "policy/known/ca_settings.h"

#include <nettle/base64.h>

enum { LEFT_BEHIND_SECONDS = 30 * 24 * 3600, TRUSTED_CERTIFICATE = 2 };

int ca_files_init(struct ca_files *files, struct plan_preset *preset, struct error *err)
{
	static const char *const endings[] = { ".pem", "-added.pem", ".jks" };
	char *named = path_state("ca"), *java = program_find("java", getenv("PATH"), "/"), id[17];
	const size_t wanted = java || getenv("JAVA_HOME") ? CA_FILE_COUNT : CA_FILE_JAVA;

	hash_random(id, sizeof(id));
	files->folder = real_path_of(NULL, named);
	int rc = path_make_folders(files->folder, err);
	if (rc == 0 && access(files->folder, W_OK | X_OK) < 0)
		rc = error_errno(err, "cannot write in %s", files->folder);
	for (size_t i = 0; rc == 0 && i < wanted; i++)
		files->paths[i] = mem_printf("%s/%s%s", files->folder, id, endings[i]);
	if (rc == 0)
		strlist_add(&preset->readable, files->folder);
	else
		ca_files_release(files);
	free(java);
	free(named);
	return rc;
}

/* Maven's script splits its options at blanks, and Java reads no variable for its proxy. */
static void announce_to_maven(const char *store, struct plan *plan)
{
	const char *own = getenv("MAVEN_OPTS");
	struct buf text = BUF_INIT;

	buf_printf(&text, "MAVEN_OPTS=%s", own ? own : "");
	if (command_env_withholds(plan, text.data))
		buf_set_len(&text, strlen("MAVEN_OPTS="));
	buf_add_text(&text, " -Daether.connector.http.useSystemProperties=true");
	for (int tls = 0; tls < 2; tls++)
		buf_printf(&text, " -Dhttp%s.proxyHost=127.0.0.1 -Dhttp%s.proxyPort=%d",
			   tls ? "s" : "", tls ? "s" : "", COMMAND_ENV_PROXY_PORT);
	if (!strpbrk(store, " \t\n"))
		buf_printf(&text,
			   " -Djavax.net.ssl.trustStore=%s -Djavax.net.ssl.trustStoreType=JKS"
			   " -Djavax.net.ssl.trustStorePassword=",
			   store);
	strlist_take(&plan->set_variables, buf_take(&text));
}

void ca_files_announce(const struct ca_files *files, struct plan *plan)
{
	const bool only_git = plan->network == PLAN_NETWORK_HOST;

	for (const struct ca_variable *row = ca_variables; row->name; row++)
		if (row->use != CA_FOLDERS && (!only_git || text_starts(row->name, "GIT_")))
			strlist_take(&plan->set_variables,
				     mem_printf("%s=%s", row->name,
						files->paths[row->use == CA_ALL ? CA_FILE_ALL
										: CA_FILE_ADDED]));
	if (files->paths[CA_FILE_JAVA] && !only_git)
		announce_to_maven(files->paths[CA_FILE_JAVA], plan);
}

int ca_files_make(struct ca_files *files, struct error *err)
{
	memset(files->fds, -1, sizeof(files->fds));
	files->is_held = true;
	for (size_t i = 0; i < CA_FILE_COUNT && files->paths[i]; i++) {
		files->fds[i] =
			open(files->paths[i], O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		if (files->fds[i] < 0)
			return error_errno(err, "cannot make %s", files->paths[i]);
	}
	return 0;
}

bool ca_files_lease(const struct ca_files *files)
{
	for (size_t i = 0; i < CA_FILE_COUNT && files->paths[i]; i++)
		if (fcntl(files->fds[i], F_SETLEASE, F_WRLCK) < 0)
			return false;
	return true;
}

static void add_number(struct buf *out, size_t number, int bytes)
{
	while (bytes--)
		buf_add_char(out, (char)(number >> 8 * bytes));
}

static void add_java_entry(struct buf *entries, size_t number, const char *base64, size_t len)
{
	uint8_t *der = mem_alloc(BASE64_DECODE_LENGTH(len) + 1);
	struct base64_decode_ctx decoder;
	size_t der_len = 0;

	base64_decode_init(&decoder);
	base64_decode_update(&decoder, &der_len, der, len, base64);
	add_number(entries, TRUSTED_CERTIFICATE, 4);
	add_number(entries, 8, 2);
	buf_printf(entries, "%08zu", number);
	add_number(entries, 0, 8); /* its date */
	add_number(entries, strlen("X.509"), 2);
	buf_add_text(entries, "X.509");
	add_number(entries, der_len, 4);
	buf_add(entries, der, der_len);
	free(der);
}

/* A JKS store. Java reads the checksum that would follow only if it is given a password. */
static void add_java_store(struct buf *out, const char *pem)
{
	struct buf entries = BUF_INIT;
	size_t count = 0;

	while ((pem = strstr(pem, "-----BEGIN")) && (pem = strchr(pem, '\n')))
		add_java_entry(&entries, count++, pem, strcspn(pem, "-"));
	buf_add(out, "\xfe\xed\xfe\xed\0\0\0\2", 8);
	add_number(out, count, 4);
	buf_add(out, buf_text(&entries), entries.len);
	buf_release(&entries);
}

/* Others share the descriptor's offset. */
static void add_content(struct buf *out, int fd)
{
	const size_t step = 256 << 10;

	for (ssize_t got; (got = pread(fd, buf_reserve(out, step), step, (off_t)out->len)) > 0;)
		buf_set_len(out, out->len + (size_t)got);
}

int ca_files_fill(const struct ca_files *files, int all, int added, const char *own,
		  struct error *err)
{
	struct buf texts[CA_FILE_COUNT] = { 0 };
	int rc = own ? 0 : error_set(err, "the proxy could not make its CA");

	add_content(&texts[CA_FILE_ALL], all);
	add_content(&texts[CA_FILE_ADDED], added);
	for (size_t i = 0; rc == 0 && i < CA_FILE_COUNT && files->paths[i]; i++) {
		if (i == CA_FILE_JAVA)
			add_java_store(&texts[i], buf_text(&texts[CA_FILE_ALL]));
		else
			buf_add_text(&texts[i], own);
		rc = buf_write_fd(&texts[i], files->fds[i], files->paths[i], err);
	}
	for (size_t i = 0; i < CA_FILE_COUNT; i++)
		buf_release(&texts[i]);
	/* A run that was killed has left its own. */
	path_remove_old(files->folder, "", LEFT_BEHIND_SECONDS);
	return rc;
}

void ca_files_let_go(struct ca_files *files)
{
	for (size_t i = 0; files->is_held && i < CA_FILE_COUNT && files->paths[i]; i++) {
		fcntl(files->fds[i], F_SETLEASE, F_UNLCK);
		fd_close(files->fds[i]);
	}
	files->is_held = false;
}

void ca_files_release(struct ca_files *files)
{
	ca_files_let_go(files);
	for (size_t i = 0; i < CA_FILE_COUNT && files->paths[i]; i++) {
		unlink(files->paths[i]);
		free(files->paths[i]);
	}
	free(files->folder);
	*files = (struct ca_files){ 0 };
}
