#include "policy/base/confine.h"
#include "policy/base/url.h"
#include "store/db/driver.h"

#include <libgen.h>
#include <sqlite3.h>

struct sqlite {
	struct db db;
	sqlite3 *handle;
	int lock; /* -1 for a reader, and in memory */
	int64_t immutable_since;
};

/* FULL syncs the log at each commit. secure_delete overwrites what pruning removes. */
static const char writer_settings[] = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
				      "PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;"
				      "PRAGMA wal_autocheckpoint = 2000; PRAGMA cache_size = -6000;"
				      "PRAGMA journal_size_limit = 16777216";

static int fail(struct sqlite *sqlite, struct error *err)
{
	int code = sqlite3_errcode(sqlite->handle);

	errno = sqlite3_system_errno(sqlite->handle);
	if (errno && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN))
		return error_errno(err, "%s", sqlite3_errmsg(sqlite->handle));
	return error_set(err, "%s", sqlite3_errmsg(sqlite->handle));
}

static int script(struct db *db, const char *sql, struct error *err)
{
	struct sqlite *sqlite = (struct sqlite *)db;

	return sqlite3_exec(sqlite->handle, sql, NULL, NULL, NULL) ? fail(sqlite, err) : 0;
}

/*
 * The write lock. SQLite's own is not enough: before 3.51.3 a write and a checkpoint from two
 * connections can corrupt the file, and a busy writer can keep the others out for ever. A waiting
 * writer locks the first byte, so the current one cannot take the lock twice in a row.
 */
enum { WAITER_BYTE, WRITER_BYTE };
enum { RETRY_US = 500 };

static int set_lock(int fd, off_t byte, short type)
{
	return fcntl(fd, F_OFD_SETLK,
		     &(struct flock){ .l_type = type, .l_start = byte, .l_len = 1 });
}

static int wait_for(int fd, off_t byte, int64_t deadline_ms, struct error *err)
{
	while (set_lock(fd, byte, F_WRLCK) < 0) {
		if (errno != EAGAIN && errno != EACCES)
			return error_errno(err, "cannot take the writers' lock");
		if (clock_steady_ms() > deadline_ms)
			return error_set(err, "another process has held the writers' lock for %d s",
					 DB_WAIT_MS / 1000);
		usleep(RETRY_US);
	}
	return 0;
}

static int write_lock_acquire(int fd, struct error *err)
{
	int64_t deadline_ms = clock_steady_ms() + DB_WAIT_MS;

	if (fd < 0)
		return 0;
	if (wait_for(fd, WAITER_BYTE, deadline_ms, err) < 0)
		return -1;
	int rc = wait_for(fd, WRITER_BYTE, deadline_ms, err);
	set_lock(fd, WAITER_BYTE, F_UNLCK);
	return rc;
}

static void write_lock_release(int fd)
{
	if (fd >= 0)
		set_lock(fd, WRITER_BYTE, F_UNLCK);
}

/*
 * SQLite reads a database with no log by creating one. Where it cannot, as on read-only media, the
 * file has to be read without locks. This is then the time of its last change, and otherwise 0.
 */
static int64_t immutable_since(const char *path)
{
	char *real = realpath(path, NULL), *log = mem_printf("%s-wal", real ? real : path);
	struct stat status;
	bool immutable = real && access(log, F_OK) < 0 && stat(real, &status) == 0 &&
			 faccessat(AT_FDCWD, dirname(real), W_OK, AT_EACCESS) < 0;

	free(real);
	free(log);
	return immutable ? status.st_ctim.tv_sec * 1000000000 + status.st_ctim.tv_nsec : 0;
}

static char *make_uri(const char *path, bool immutable)
{
	struct buf uri = BUF_INIT;

	/* With "./" before it, no name reads as ":memory:". */
	buf_add_text(&uri, *path == '/' ? "file:" : "file:./");
	url_encode(&uri, path);
	buf_add_text(&uri, immutable ? "?immutable=1" : "");
	return buf_take(&uri);
}

static int make_folder_for(const char *path, struct error *err)
{
	char *copy = mem_strdup(path);
	int rc = path_make_folders(dirname(copy), err);

	free(copy);
	return rc;
}

int db_open_beside(const char *database, const char *prefix, const char *suffix, struct buf *path,
		   struct error *err)
{
	char *real = realpath(database, NULL);
	const char *whole = real ? real : database, *name = path_name(whole);
	struct stat owner, file;

	buf_printf(path, "%.*s%s%s%s", (int)(name - whole), whole, prefix, name, suffix);
	free(real);
	if (make_folder_for(path->data, err) < 0)
		return -1;
	int fd = open(path->data, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
	/* As SQLite does for its own files: root must not lock the store's owner out. A confined
	 * reviewer cannot change an owner, and finds the file as it left it before. */
	if (fd >= 0 && (geteuid() != 0 || stat(database, &owner) < 0 ||
			(fstat(fd, &file) == 0 && file.st_uid == owner.st_uid) ||
			fchown(fd, owner.st_uid, owner.st_gid) == 0))
		return fd;
	error_errno(err, "cannot open %s", path->data);
	fd_close(fd);
	return -1;
}

/*
 * SQLite would make the file readable by all, and its log takes the file's mode. mknod() opens no
 * descriptor: closing one would drop the locks that this process's connections hold.
 */
static int open_file(struct sqlite *sqlite, const char *path, struct error *err)
{
	struct buf lock_path = BUF_INIT;
	bool writes = sqlite->db.writes;
	struct stat status;

	if (writes && make_folder_for(path, err) < 0)
		return -1;
	if (writes && mknod(path, S_IFREG | 0600, 0) < 0 && errno != EEXIST)
		return error_errno(err, "cannot create it");
	if (stat(path, &status) < 0)
		return error_errno(err, "cannot open it");
	if (!S_ISREG(status.st_mode))
		return error_set(err, "it is not a regular file");
	if (writes)
		sqlite->lock = db_open_beside(path, "", "-lock", &lock_path, err);
	else
		sqlite->immutable_since = immutable_since(path);
	buf_release(&lock_path);
	return writes && sqlite->lock < 0 ? -1 : 0;
}

/* Counting its memory costs SQLite a lock for each allocation. */
static void configure_library(void)
{
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

/* An empty location is a database in memory. */
static int open_sqlite(struct db *db, const char *location, struct error *err)
{
	static pthread_once_t configured = PTHREAD_ONCE_INIT;
	struct sqlite *sqlite = (struct sqlite *)db;
	int flags = db->writes ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY, rc;

	sqlite->lock = -1;
	pthread_once(&configured, configure_library);
	if (*location && open_file(sqlite, location, err) < 0)
		return -1;
	char *uri =
		*location ? make_uri(location, sqlite->immutable_since) : mem_strdup(":memory:");
	rc = sqlite3_open_v2(uri, &sqlite->handle, flags | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI,
			     NULL);
	free(uri);
	if (rc != SQLITE_OK)
		return fail(sqlite, err);
	sqlite3_busy_timeout(sqlite->handle, DB_WAIT_MS);
	if (!db->writes) /* a confined process can make no temporary file */
		return script(db, "PRAGMA temp_store = MEMORY", err);
	if (write_lock_acquire(sqlite->lock, err) < 0)
		return -1;
	rc = script(db, writer_settings, err);
	write_lock_release(sqlite->lock);
	return rc;
}

/* This needs no lock: SQLite checkpoints at closing only when no other connection is open. */
static void close_sqlite(struct db *db)
{
	struct sqlite *sqlite = (struct sqlite *)db;

	sqlite3_close(sqlite->handle);
	fd_close(sqlite->lock);
}

/* A confined process cannot delete the log, so SQLite is told to leave it, which it does empty. */
static void hold_files(struct db *db, struct confinement *confinement)
{
	static const char *const endings[] = { "-wal", "-shm", "-lock" };
	struct sqlite *sqlite = (struct sqlite *)db;
	const char *path = sqlite3_db_filename(sqlite->handle, "main");

	if (!path || !*path)
		return;
	sqlite3_file_control(sqlite->handle, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){ 1 });
	strlist_add(db->writes ? &confinement->writable : &confinement->readable, path);
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		strlist_take(&confinement->writable, mem_printf("%s%s", path, endings[i]));
}

static int begin(struct db *db, struct error *err)
{
	struct sqlite *sqlite = (struct sqlite *)db;
	int moved = 0;

	/* What is written to a deleted file is on no record. */
	sqlite3_file_control(sqlite->handle, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
	if (moved)
		return error_set(err, "the file was moved or deleted");
	if (write_lock_acquire(sqlite->lock, err) < 0)
		return -1;
	if (script(db, db->writes ? "BEGIN IMMEDIATE" : "BEGIN", err) == 0)
		return 0;
	write_lock_release(sqlite->lock);
	return -1;
}

static int end(struct db *db, bool commit, struct error *err)
{
	int rc = script(db, commit ? "COMMIT" : "ROLLBACK", err);

	/* A commit that failed keeps the lock until it is rolled back. */
	if (rc == 0 || !commit)
		write_lock_release(((struct sqlite *)db)->lock);
	return rc;
}

static void *prepare(struct db *db, const char *sql, const struct db_statement *statement,
		     struct error *err)
{
	struct sqlite *sqlite = (struct sqlite *)db;
	sqlite3_stmt *prepared = NULL;

	(void)statement;
	if (sqlite3_prepare_v3(sqlite->handle, sql, -1, SQLITE_PREPARE_PERSISTENT, &prepared, NULL))
		fail(sqlite, err);
	return prepared;
}

static void discard(void *prepared)
{
	sqlite3_finalize(prepared);
}

static int bind_all(sqlite3_stmt *prepared, const struct db_statement *statement)
{
	int rc = SQLITE_OK;

	for (int i = 0; rc == SQLITE_OK && i < (int)statement->count; i++) {
		const struct db_value *value = &statement->values[i];

		rc = value->type == DB_INTEGER
			     ? sqlite3_bind_int64(prepared, i + 1, value->number)
			     : sqlite3_bind_text64(prepared, i + 1, value->text, value->len,
						   SQLITE_STATIC, SQLITE_UTF8);
	}
	return rc;
}

static void read_row(sqlite3_stmt *prepared, struct db_value *row)
{
	for (int i = 0, count = sqlite3_column_count(prepared); i < count; i++) {
		sqlite3_value *value = sqlite3_column_value(prepared, i);
		int type = sqlite3_value_type(value);

		if (type == SQLITE_INTEGER) {
			row[i] = db_int(sqlite3_value_int64(value));
		} else if (type == SQLITE_TEXT) {
			const char *text = (const char *)sqlite3_value_text(value);

			row[i] = (struct db_value){ DB_TEXT, text,
						    (size_t)sqlite3_value_bytes(value), 0 };
		} else {
			row[i] = (struct db_value){ .type = type == SQLITE_NULL ? DB_NULL
										: DB_OTHER };
		}
	}
}

static int run(struct db *db, void *prepared, const struct db_statement *statement,
	       db_visitor *visit, void *arg, struct error *err)
{
	struct sqlite *sqlite = (struct sqlite *)db;
	struct db_value row[DB_MAX_COLUMNS];
	int rows = 0, rc = bind_all(prepared, statement);

	while (rc == SQLITE_OK && (rc = sqlite3_step(prepared)) == SQLITE_ROW) {
		read_row(prepared, row);
		rows++;
		rc = !visit || visit(arg, row) ? SQLITE_OK : SQLITE_DONE;
	}
	if (sqlite->immutable_since && sqlite->immutable_since != immutable_since(db->name))
		rows = error_set(err, "a writer has opened it since this reading began; try again");
	else if (rc != SQLITE_DONE)
		rows = fail(sqlite, err);
	else if (!visit)
		rows = sqlite3_changes(sqlite->handle);
	sqlite3_reset(prepared);
	return rows;
}

const struct driver sqlite_driver = {
	.size = sizeof(struct sqlite),
	.dialect = 0,
	.placeholder = '?',
	.open = open_sqlite,
	.close = close_sqlite,
	.hold_files = hold_files,
	.begin = begin,
	.end = end,
	.script = script,
	.prepare = prepare,
	.discard = discard,
	.run = run,
};
