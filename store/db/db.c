#include "store/db/driver.h"

struct cached_statement {
	const struct driver *driver;
	void *prepared;
	char sql[];
};

static void cached_free(void *value)
{
	struct cached_statement *cached = value;

	cached->driver->discard(cached->prepared);
	free(cached);
}

bool db_is_url(const char *location)
{
	return text_starts(location, "postgresql://") || text_starts(location, "postgres://");
}

char *db_describe(const char *location)
{
	if (!db_is_url(location))
		return mem_strdup(location);
	const char *host = strrchr(location, '@');
	/* An @ after the ? may be within a password that is given as a parameter. */
	if (host && host > location + strcspn(location, "?"))
		return mem_strdup("PostgreSQL");
	host = host ? host + 1 : strstr(location, "//") + 2;
	return mem_printf("postgresql://%.*s", (int)strcspn(host, "?"), host);
}

int db_name_in_error(const struct db *db, int rc, struct error *err)
{
	return rc < 0 ? error_wrap(err, "the store %s", db->name) : rc;
}

int db_open(struct db **result, const char *location, bool writes, struct error *err)
{
	const struct driver *driver = db_is_url(location) ? &postgres_driver : &sqlite_driver;

	if (driver == &sqlite_driver && strstr(location, "://"))
		return error_set(err, "a store is a file's path or a postgresql:// URL");
	struct db *db = mem_alloc(driver->size);
	*db = (struct db){ .driver = driver, .name = db_describe(location), .writes = writes };
	if (db_name_in_error(db, driver->open(db, location, err), err) < 0) {
		db_free(db);
		return -1;
	}
	*result = db;
	return 0;
}

void db_hold_files(struct db *db, struct confinement *confinement)
{
	db->driver->hold_files(db, confinement);
}

void db_free(struct db *db)
{
	if (!db)
		return;
	map_release(&db->statements, cached_free);
	db->driver->close(db);
	free(db->name);
	free(db);
}

int db_begin(struct db *db, struct error *err)
{
	return db_name_in_error(db, db->driver->begin(db, err), err);
}

void db_rollback(struct db *db)
{
	db->driver->end(db, false, ERROR_IGNORED);
}

int db_end(struct db *db, int rc, struct error *err)
{
	if (rc >= 0 && db_name_in_error(db, db->driver->end(db, true, err), err) == 0)
		return rc;
	db_rollback(db);
	return -1;
}

static char *translate(const struct driver *driver, const char *sql)
{
	struct buf out = BUF_INIT;
	int side = -1;

	for (; *sql; sql++) {
		if (*sql == '{' || (*sql == '|' && side == 0))
			side++;
		else if (*sql == '}')
			side = -1;
		else if (side < 0 || side == driver->dialect)
			buf_add(&out, *sql == '$' ? &driver->placeholder : sql, 1);
	}
	return buf_take(&out);
}

int db_script(struct db *db, const char *sql, struct error *err)
{
	char *own = translate(db->driver, sql);
	int rc = db->driver->script(db, own, err);

	free(own);
	return db_name_in_error(db, rc, err);
}

static struct cached_statement *prepare(struct db *db, const struct db_statement *statement,
					struct error *err)
{
	char *own = translate(db->driver, statement->sql);
	void *prepared = db->driver->prepare(db, own, statement, err);
	size_t size = strlen(statement->sql) + 1;

	free(own);
	if (!prepared)
		return NULL;
	struct cached_statement *cached = mem_alloc(sizeof(*cached) + size);
	cached->driver = db->driver;
	cached->prepared = prepared;
	memcpy(cached->sql, statement->sql, size);
	return cached;
}

static struct cached_statement *find_cached(struct db *db, const char *sql)
{
	struct cached_statement **recent = &db->recent[(uintptr_t)sql % COUNT_OF(db->recent)];

	if (!*recent || strcmp((*recent)->sql, sql) != 0)
		*recent = map_get(&db->statements, sql);
	return *recent;
}

int db_each(struct db *db, const struct db_statement *statement, db_visitor *visit, void *arg,
	    struct error *err)
{
	struct cached_statement *cached = find_cached(db, statement->sql);
	bool is_new = !cached;

	if (is_new && !(cached = prepare(db, statement, err)))
		return db_name_in_error(db, -1, err);
	int rc = db->driver->run(db, cached->prepared, statement, visit, arg, err);
	if (is_new && db_cache_is_full(db))
		cached_free(cached);
	else if (is_new)
		map_put(&db->statements, cached->sql, cached);
	return db_name_in_error(db, rc, err);
}

int db_change(struct db *db, const struct db_statement *statement, struct error *err)
{
	return db_each(db, statement, NULL, NULL, err);
}

int db_do(struct db *db, const struct db_statement *statement, struct error *err)
{
	return db_change(db, statement, err) < 0 ? -1 : 0;
}

struct number_reader {
	int64_t *items;
	size_t count;
};

static bool take_numbers(void *arg, const struct db_value *row)
{
	const struct number_reader *numbers = arg;

	for (size_t i = 0; i < numbers->count; i++)
		numbers->items[i] = row[i].number;
	return false;
}

int db_get_ints(struct db *db, const struct db_statement *statement, int64_t *numbers, size_t count,
		struct error *err)
{
	memset(numbers, 0, count * sizeof(*numbers));
	return db_each(db, statement, take_numbers, &(struct number_reader){ numbers, count }, err);
}

static bool take_text(void *out, const struct db_value *row)
{
	buf_add(out, row[0].text, row[0].len);
	return false;
}

int db_get_text(struct db *db, const struct db_statement *statement, struct buf *out,
		struct error *err)
{
	return db_each(db, statement, take_text, out, err);
}
