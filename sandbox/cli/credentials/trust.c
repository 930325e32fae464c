#include "sandbox/cli/credentials/trust.h"

#include "policy/base/program.h"
#include "policy/base/real_path.h"
#include "policy/known/ca_settings.h"

#include <glob.h>
#include <sys/mman.h>

#define PEM_BEGIN "-----BEGIN CERTIFICATE-----"
#define PEM_END "-----END CERTIFICATE-----"

enum { TRUST_FILE_MAX_BYTES = 8 << 20 };

struct trust {
	const char *workspace;
	int64_t began_ms;
	struct map seen;
	struct buf pem;
};

/* Only certificates: the file may hold a private key too, and the sandbox reads the result. */
static void add_certificates(struct trust *trust, const char *text)
{
	for (const char *end; (text = strstr(text, PEM_BEGIN)) && (end = strstr(text, PEM_END));
	     text = end) {
		const char *body = text + strlen(PEM_BEGIN);
		char *block = mem_strndup(text, (size_t)(end - text));

		if (strchr(body, '-') == end && !map_put(&trust->seen, block, trust))
			buf_printf(&trust->pem, "%s" PEM_END "\n", block);
		free(block);
	}
}

static bool has_changed(const struct stat *status, int64_t since_ms)
{
	return status->st_ctim.tv_sec * 1000 + status->st_ctim.tv_nsec / 1000000 > since_ms;
}

/*
 * The sandbox may be able to write the file, or a link on its way, so it counts only if that has
 * not happened since. Returns its text, or "", for the caller to free.
 */
static char *read_unchanged(const char *path, int64_t since_ms)
{
	struct buf text = BUF_INIT;
	struct real_path real;
	struct stat status;

	real_path_init(&real, NULL, path);
	const int fd = open(real.path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	bool counts = fd >= 0 &&
		      buf_read_fd(&text, fd, path, TRUST_FILE_MAX_BYTES, ERROR_IGNORED) == 0 &&
		      fstat(fd, &status) == 0 && !has_changed(&status, since_ms);
	for (size_t i = 0; counts && i < real.links.count; i++)
		counts =
			lstat(real.links.items[i], &status) == 0 && !has_changed(&status, since_ms);
	if (!counts)
		buf_release(&text);
	real_path_release(&real);
	fd_close(fd);
	return buf_take(&text);
}

static void add_file(struct trust *trust, const char *path, int64_t since_ms)
{
	char *text = read_unchanged(path, since_ms);

	add_certificates(trust, text);
	free(text);
}

/* A file, or a folder in OpenSSL's layout. */
static void add_named(struct trust *trust, const char *name)
{
	char *path = path_expand(trust->workspace, name), *pattern = mem_printf("%s/*.[0-9]", path);
	glob_t found = { 0 };

	add_file(trust, path, trust->began_ms);
	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		add_file(trust, found.gl_pathv[i], trust->began_ms);
	globfree(&found);
	free(pattern);
	free(path);
}

/* Each of these formats has the key, then "=", ":" or a blank, and then the path. */
static void add_setting(struct trust *trust, const struct ca_setting *setting)
{
	char *path = path_expand(trust->workspace, setting->file);
	char *text = read_unchanged(path, trust->began_ms);

	for (char *rest = text; rest;) {
		char *line = strsep(&rest, "\n");

		line += strspn(line, " \t");
		const char *key = strsep(&line, " \t=:");
		if (!line || !text_list_has(setting->keys, key))
			continue;
		line += strspn(line, " \t=:\"'");
		line[strcspn(line, "\"'\r")] = '\0';
		add_named(trust, line);
	}
	free(text);
	free(path);
}

static void add_gits(struct trust *trust)
{
	char *argv[] = { "/usr/bin/git",
			 "config",
			 "-z",
			 "--type=path",
			 "--get-regexp",
			 "^http\\.(.*\\.)?sslca(info|path)$",
			 NULL };
	struct buf list = BUF_INIT;
	int ends[2];
	pid_t pid = 0;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return;
	const int rc = program_spawn(&pid, argv, environ, (int[]){ -1, ends[1], -1 },
				     trust->workspace, ERROR_IGNORED);
	close(ends[1]);
	(void)!buf_read_fd(&list, ends[0], "git", TRUST_FILE_MAX_BYTES, ERROR_IGNORED);
	close(ends[0]);
	if (rc == 0)
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	for (size_t at = 0; at < list.len; at += strlen(list.data + at) + 1)
		if (strchr(list.data + at, '\n'))
			add_named(trust, strchr(list.data + at, '\n') + 1);
	buf_release(&list);
}

static void add_settings(struct trust *trust, const struct ca_setting *settings)
{
	for (; settings->file; settings++)
		add_setting(trust, settings);
}

static void add_users(struct trust *trust)
{
	for (const struct ca_variable *row = ca_variables; row->name; row++) {
		char *list = mem_strdup(getenv(row->name) ? getenv(row->name) : "");

		for (char *rest = *list ? list : NULL; rest;)
			add_named(trust, strsep(&rest, row->use == CA_FOLDERS ? ":" : ""));
		free(list);
	}
	add_settings(trust, ca_settings);
	add_gits(trust);
}

static int seal(const char *text, struct error *err)
{
	const struct buf content = { (char *)text, strlen(text), 0 };
	const int fd = memfd_create("trust", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd >= 0 && buf_write_fd(&content, fd, "certificates", err) == 0 &&
	    fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) == 0)
		return fd;
	fd_close(fd);
	return error_errno(err, "cannot keep the trusted certificates");
}

static bool gather(int files[TRUST_COUNT], struct message *question, struct error *err)
{
	struct trust trust = { .workspace = message_take_text(question) };

	trust.began_ms = message_take_int(question, 0, INT64_MAX);
	for (const char *const *path = ca_system_files; *path && !trust.pem.len; path++)
		add_file(&trust, *path, INT64_MAX);
	const size_t systems = trust.pem.len;
	add_users(&trust);
	files[TRUST_SERVERS] = seal(buf_text(&trust.pem), err);
	add_settings(&trust, ca_project_settings);
	files[TRUST_INSIDE] = seal(buf_text(&trust.pem), err);
	files[TRUST_ADDED] = seal(buf_text(&trust.pem) + systems, err);
	map_release(&trust.seen, NULL);
	buf_release(&trust.pem);
	return files[TRUST_SERVERS] >= 0 && files[TRUST_INSIDE] >= 0 && files[TRUST_ADDED] >= 0;
}

int trust_answer(struct trust_files *files, struct message *question, struct message *answer,
		 struct error *err)
{
	pthread_mutex_lock(&files->lock);
	const bool has_files = files->gathered || gather(files->fds, question, err);
	files->gathered = has_files;
	memcpy(answer->fds, files->fds, sizeof(files->fds));
	pthread_mutex_unlock(&files->lock);
	answer->fd_count = COUNT_OF(files->fds);
	return has_files ? 0 : -1;
}
