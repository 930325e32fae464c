#include "store/audit/query.h"

/* Both stores have the current schema, so a table's columns come in the same order. */
static const struct copied_table {
	const char *name;
	size_t columns;
} tables[] = {
	{ "verdicts", ROW_EXPIRES },
	{ "pending", ROW_EXPIRES + 1 },
	{ "chains", 7 },
	{ "texts", 5 },
	{ "policies", 2 },
	{ "threads", 6 },
	{ "entries", 9 },
	{ "notes", 6 },
	{ "overrides", 7 },
	{ "tokens", 8 },
};

struct copying {
	struct db *to;
	struct db_statement insert;
	struct error *err;
	int rc;
};

static bool copy_row(void *arg, const struct db_value *row)
{
	struct copying *copying = arg;

	copying->insert.values = row;
	copying->rc = db_do(copying->to, &copying->insert, copying->err);
	return copying->rc == 0;
}

/* Returns the number of rows. */
static int copy_table(struct db *from, struct db *to, const struct copied_table *table,
		      struct error *err)
{
	char *select = mem_printf("SELECT * FROM %s", table->name);
	struct copying copying = { to, { .count = table->columns }, err, 0 };
	struct buf insert = BUF_INIT;

	buf_printf(&insert, "INSERT INTO %s VALUES (", table->name);
	for (size_t i = 1; i <= table->columns; i++)
		buf_printf(&insert, "$%zu%s", i, i < table->columns ? ", " : ")");
	copying.insert.sql = insert.data;
	int rows = db_each(from, DB_PLAIN(select), copy_row, &copying, err);
	buf_release(&insert);
	free(select);
	return copying.rc < 0 ? -1 : rows;
}

static int copy_all(struct db *from, struct db *to, int64_t *verdicts, struct error *err)
{
	/* A reviewer that started on the target left its salt there. The source's replaces it. */
	int rc = db_do(to, DB_PLAIN("DELETE FROM notes WHERE tenant = ''"), err);

	for (size_t i = 0; rc == 0 && i < COUNT_OF(tables); i++) {
		char *sql = mem_printf("SELECT 1 FROM %s LIMIT 1", tables[i].name);

		if ((rc = db_get_ints(to, DB_PLAIN(sql), &(int64_t){ 0 }, 1, err)) > 0)
			rc = error_set(err, "the store to copy into is not empty: it has %s",
				       tables[i].name);
		free(sql);
	}
	for (size_t i = 0; rc >= 0 && i < COUNT_OF(tables); i++)
		if ((rc = copy_table(from, to, &tables[i], err)) >= 0 && i == 0)
			*verdicts = rc;
	return rc < 0 ? -1 : 0;
}

int audit_copy(struct store *from, struct store *to, int64_t *verdicts, struct error *err)
{
	int rc = -1;

	if (db_begin(from->db, err) < 0)
		return -1;
	if (db_begin(to->db, err) == 0)
		rc = db_end(to->db, copy_all(from->db, to->db, verdicts, err), err);
	db_rollback(from->db);
	return rc;
}
