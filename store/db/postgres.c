#include "policy/base/confine.h"
#include "store/db/driver.h"

#include <libpq-fe.h>

enum { OID_INT8 = 20, OID_INT4 = 23, OID_TEXT = 25, OID_NUMERIC = 1700 };
enum { NUMBER_SIZE = sizeof("-9223372036854775808") };

/*
 * How long a silent server is waited for. A writer's statements are all short, but for the wait
 * for the lock; a reader's may scan a table.
 */
enum { WRITER_SILENCE_MS = DB_WAIT_MS + 2000, READER_SILENCE_MS = 120000 };

struct postgres {
	struct db db;
	PGconn *handle;
	unsigned prepared_count;
};

/*
 * A commit waits for the disk even where the server's default is not to. A replica that stalls
 * with the lock is cut off before the others' wait for it runs out.
 */
static const char writer_settings[] =
	"SELECT set_config('synchronous_commit', 'on', false)"
	" WHERE current_setting('synchronous_commit') = 'off';"
	"SET lock_timeout = '10s'; SET idle_in_transaction_session_timeout = '8s'";
/* The best plan for a filter depends on its values. */
static const char reader_settings[] = "SET default_transaction_read_only = on;"
				      "SET plan_cache_mode = force_custom_plan; SET jit = off";

/* The lock's number is "approvd" in ASCII. Each statement must see what the last holder wrote. */
static const char begin_writing[] = "BEGIN ISOLATION LEVEL READ COMMITTED;"
				    "SELECT pg_advisory_xact_lock(27426700999489124)";

/* The first line alone: the lines after it may quote a row. */
static int fail_with(const char *message, struct error *err)
{
	return error_set(err, "%.*s", (int)strcspn(message, "\n"), message);
}

/* Sends what is queued and waits until a result can be read. libpq's own calls wait for ever. */
static int await(struct postgres *postgres, struct error *err)
{
	int silence_ms = postgres->db.writes ? WRITER_SILENCE_MS : READER_SILENCE_MS;
	struct pollfd socket = { .fd = PQsocket(postgres->handle) };
	int unsent;

	while ((unsent = PQflush(postgres->handle)) >= 0) {
		if (!unsent && !PQisBusy(postgres->handle))
			return 0;
		socket.events = unsent ? POLLIN | POLLOUT : POLLIN;
		int ready = poll(&socket, 1, silence_ms);
		if (ready == 0)
			return error_set(err, "no answer in %d s", silence_ms / 1000);
		if (ready < 0 && errno != EINTR)
			return error_errno(err, "cannot wait for an answer");
		if (!PQconsumeInput(postgres->handle))
			break;
	}
	return fail_with(PQerrorMessage(postgres->handle), err);
}

static void read_row(const PGresult *result, struct db_value *row)
{
	for (int i = 0, count = PQnfields(result); i < count; i++) {
		const char *text = PQgetvalue(result, 0, i);
		Oid type = PQftype(result, i);

		if (!*text && PQgetisnull(result, 0, i))
			row[i] = db_text(NULL);
		else if (type == OID_INT8 || type == OID_INT4 || type == OID_NUMERIC)
			row[i] = db_int(strtoll(text, NULL, 10));
		else
			row[i] = db_text(text);
	}
}

struct result_reader {
	db_visitor *visit;
	void *arg;
	bool stopped;
	int rows; /* as the driver's run() returns it */
};

static void take_result(struct result_reader *reader, PGresult *result, struct error *err)
{
	ExecStatusType status = PQresultStatus(result);
	struct db_value row[DB_MAX_COLUMNS];

	if (status == PGRES_SINGLE_TUPLE && reader->visit && !reader->stopped) {
		read_row(result, row);
		reader->rows++;
		reader->stopped = !reader->visit(reader->arg, row);
	} else if (status == PGRES_COMMAND_OK) {
		reader->rows = (int)strtol(PQcmdTuples(result), NULL, 10);
	} else if (status != PGRES_SINGLE_TUPLE && status != PGRES_TUPLES_OK) {
		reader->rows = fail_with(PQresultErrorMessage(result), err);
	}
	PQclear(result);
}

/* Reads every result of what was sent. A connection that is out of step is closed. */
static int finish(struct postgres *postgres, int sent, struct result_reader *reader,
		  struct error *err)
{
	int rc = sent ? 0 : fail_with(PQerrorMessage(postgres->handle), err);

	while (rc == 0 && (rc = await(postgres, err)) == 0) {
		PGresult *result = PQgetResult(postgres->handle);

		if (!result)
			return reader->rows;
		take_result(reader, result, err);
	}
	PQfinish(postgres->handle);
	postgres->handle = NULL;
	return -1;
}

static int expect_success(struct postgres *postgres, int sent, struct error *err)
{
	return finish(postgres, sent, &(struct result_reader){ 0 }, err) < 0 ? -1 : 0;
}

static int script(struct db *db, const char *sql, struct error *err)
{
	struct postgres *postgres = (struct postgres *)db;

	return expect_success(postgres, PQsendQuery(postgres->handle, sql), err);
}

static void ignore_notice(void *arg, const char *message)
{
	(void)arg;
	(void)message;
}

static int open_postgres(struct db *db, const char *location, struct error *err)
{
	/* The URL overrides what stands before it, and not what follows. */
	static const char *const keys[] = { "connect_timeout", "application_name", "dbname",
					    "client_encoding", NULL };
	const char *values[] = { "5", "approvd", location, "UTF8", NULL };
	struct postgres *postgres = (struct postgres *)db;
	PQconninfoOption *parsed = PQconninfoParse(location, NULL);

	/* libpq's own message would quote the URL, and so the password. */
	if (!parsed)
		return error_set(err, "the URL is malformed, or has an unknown parameter");
	PQconninfoFree(parsed);
	postgres->handle = PQconnectdbParams(keys, values, 1);
	if (PQstatus(postgres->handle) != CONNECTION_OK ||
	    PQsetnonblocking(postgres->handle, 1) < 0)
		return fail_with(PQerrorMessage(postgres->handle), err);
	PQsetNoticeProcessor(postgres->handle, ignore_notice, NULL);
	if (!text_is(PQparameterStatus(postgres->handle, "server_encoding"), "UTF8"))
		return error_set(err, "the database's encoding is not UTF8");
	return script(db, db->writes ? writer_settings : reader_settings, err);
}

static void close_postgres(struct db *db)
{
	PQfinish(((struct postgres *)db)->handle);
}

/* libpq reads its files for each connection. A renewed certificate is a new file in the folder. */
static void hold_files(struct db *db, struct confinement *confinement)
{
	static const char keywords[] = "passfile sslcert sslkey sslrootcert sslcrl sslcrldir";
	PQconninfoOption *options = mem_checked(PQconninfo(((struct postgres *)db)->handle));
	struct strlist *readable = &confinement->readable;
	char *home = path_home();

	confinement->unix_sockets = true;
	for (const PQconninfoOption *option = options; option->keyword; option++) {
		if (!option->val || !text_list_has(keywords, option->keyword))
			continue;
		strlist_add(readable, option->val);
		char *folder = option->val[0] == '/' ? path_resolve(option->val, "..") : NULL;
		if (folder && !path_within(home, folder))
			strlist_add(readable, folder);
		free(folder);
	}
	strlist_take(readable, path_resolve(home, ".postgresql"));
	strlist_take(readable, path_from_env("PGSERVICEFILE", ".pg_service.conf"));
	strlist_take(readable, path_from_env("PGSYSCONFDIR", ".postgresql"));
	strlist_take(readable, mem_printf("/tmp/krb5cc_%u", getuid()));
	PQconninfoFree(options);
	free(home);
}

static int begin(struct db *db, struct error *err)
{
	return script(db, db->writes ? begin_writing : "BEGIN ISOLATION LEVEL REPEATABLE READ",
		      err);
}

static int end(struct db *db, bool commit, struct error *err)
{
	/* COMMIT would roll a failed transaction back and report success. */
	if (commit && PQtransactionStatus(((struct postgres *)db)->handle) != PQTRANS_INTRANS)
		return error_set(err, "the transaction has failed");
	return script(db, commit ? "COMMIT" : "ROLLBACK", err);
}

/* The statement without a name lasts until the next one. */
static void *prepare(struct db *db, const char *sql, const struct db_statement *statement,
		     struct error *err)
{
	struct postgres *postgres = (struct postgres *)db;
	char *name = db_cache_is_full(db) ? mem_strdup("")
					  : mem_printf("s%u", postgres->prepared_count++);
	Oid types[DB_MAX_COLUMNS];

	for (size_t i = 0; i < statement->count; i++)
		types[i] = statement->values[i].type == DB_INTEGER ? OID_INT8 : OID_TEXT;
	int sent = PQsendPrepare(postgres->handle, name, sql, (int)statement->count, types);
	if (expect_success(postgres, sent, err) == 0)
		return name;
	free(name);
	return NULL;
}

static int run(struct db *db, void *prepared, const struct db_statement *statement,
	       db_visitor *visit, void *arg, struct error *err)
{
	struct postgres *postgres = (struct postgres *)db;
	char numbers[DB_MAX_COLUMNS][NUMBER_SIZE];
	const char *values[DB_MAX_COLUMNS];

	for (size_t i = 0; i < statement->count; i++) {
		const struct db_value *value = &statement->values[i];

		if (value->type == DB_INTEGER)
			snprintf(numbers[i], NUMBER_SIZE, "%" PRId64, value->number);
		values[i] = value->type == DB_INTEGER ? numbers[i] : value->text;
	}
	int sent = PQsendQueryPrepared(postgres->handle, prepared, (int)statement->count, values,
				       NULL, NULL, 0);
	if (sent && visit)
		PQsetSingleRowMode(postgres->handle);
	return finish(postgres, sent, &(struct result_reader){ .visit = visit, .arg = arg }, err);
}

const struct driver postgres_driver = {
	.size = sizeof(struct postgres),
	.dialect = 1,
	.placeholder = '$',
	.open = open_postgres,
	.close = close_postgres,
	.hold_files = hold_files,
	.begin = begin,
	.end = end,
	.script = script,
	.prepare = prepare,
	.discard = free,
	.run = run,
};
