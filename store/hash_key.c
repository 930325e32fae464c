#include "store/hash_key.h"

#include "store/db/db.h"

#include <sys/file.h>

/* The salt and the fingerprint are notes of no tenant, so pruning never reaches them. */
static const struct store_key no_tenant = { "", "", "" };

void hash_key_apply(const struct hash_key *key, char hash[HASH_HEX_SIZE])
{
	hash_hmac(key->hex, HASH_HEX_SIZE - 1, hash, strlen(hash), hash);
}

/* The lock makes reviewers that start together agree on one key. */
static int read_or_fill(int fd, const char *path, struct buf *secret, struct error *err)
{
	char random[HASH_HEX_SIZE];
	struct stat status;

	if (flock(fd, LOCK_EX) < 0 || fstat(fd, &status) < 0)
		return error_errno(err, "cannot lock %s", path);
	if (!S_ISREG(status.st_mode) || status.st_mode & S_IRWXO)
		return error_set(err, "%s must be a file that is closed to other users", path);
	if (status.st_size > 0)
		return buf_read_fd(secret, fd, path, HASH_KEY_FILE_MAX_BYTES, err);
	hash_random(random, sizeof(random));
	buf_printf(secret, "%s\n", random);
	if (buf_write_fd(secret, fd, path, err) < 0)
		return -1;
	return fsync(fd) < 0 ? error_errno(err, "cannot write %s", path) : 0;
}

/* The dot keeps the file out of a backup of audit.db*. */
static int read_default_file(const char *location, struct buf *secret, struct error *err)
{
	char *database = db_is_url(location) ? path_state("postgresql") : mem_strdup(location);
	struct buf path = BUF_INIT;
	int fd = db_open_beside(database, ".", ".key", &path, err);
	int rc = fd < 0 ? -1 : read_or_fill(fd, path.data, secret, err);

	fd_close(fd);
	buf_release(&path);
	free(database);
	return rc;
}

static int read_secret(const char *location, const char *file, struct buf *secret,
		       struct error *err)
{
	if ((file ? buf_read_file(secret, file, HASH_KEY_FILE_MAX_BYTES, err)
		  : read_default_file(location, secret, err)) < 0)
		return -1;
	while (secret->len > 0 && secret->data[secret->len - 1] == '\n')
		buf_set_len(secret, secret->len - 1);
	if (secret->len < HASH_KEY_FILE_MIN_BYTES)
		return error_set(err, "it has fewer than %d bytes", HASH_KEY_FILE_MIN_BYTES);
	return 0;
}

/* The note is the salt, a space, and the key's fingerprint. */
static int derive(struct hash_key *key, struct store *store, const struct buf *secret,
		  bool is_server, struct error *err)
{
	char salt[HASH_HEX_SIZE], note[2 * HASH_HEX_SIZE];
	char fingerprint[HASH_HEX_SIZE] = "fingerprint";
	struct buf before = BUF_INIT;
	int found = store_get_note(store, &no_tenant, "key", &before, err);

	if (found > 0)
		snprintf(salt, sizeof(salt), "%.*s", HASH_HEX_SIZE - 1, buf_text(&before));
	else
		hash_random(salt, sizeof(salt));
	hash_hmac(secret->data, secret->len, salt, strlen(salt), key->hex);
	hash_key_apply(key, fingerprint);
	snprintf(note, sizeof(note), "%s %s", salt, fingerprint);
	key->changed = is_server && found > 0 && !text_is(note, before.data);
	buf_release(&before);
	if (found == 0 || key->changed)
		return store_put_note(store, &no_tenant, "key", note, err);
	return found;
}

int hash_key_load(struct hash_key *key, struct store *store, const char *location, const char *file,
		  bool is_server, struct error *err)
{
	struct buf secret = BUF_INIT;
	int rc = -1;

	if (read_secret(location, file, &secret, err) < 0)
		error_wrap(err, "the store's key (audit.key_file)");
	else if (store_begin(store, err) == 0 && derive(key, store, &secret, is_server, err) >= 0)
		rc = store_commit(store, err);
	buf_release(&secret);
	return rc;
}
