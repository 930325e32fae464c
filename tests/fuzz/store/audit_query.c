/* Lines of name=value. Whatever the parser accepts must be a query that the database can run. */
#include "store/audit.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static audit_operation *const operations[] = { audit_list, audit_export, audit_stats };
	static struct store *store;
	char *text = mem_strndup((const char *)data, size), *rest = text;
	struct audit_answer answer = { 0 };
	struct audit_query query = { 0 };
	struct error err;

	if (!store && store_open_empty(&store, &err) < 0)
		abort();
	for (char *value; (value = strsep(&rest, "\n"));) {
		const char *name = strsep(&value, "=");

		if (audit_query_set(&query, name, value, &err) < 0 && !err.text[0])
			abort();
	}
	for (size_t i = 0; i < COUNT_OF(operations); i++)
		if (operations[i](store, &query, &answer, &err) < 0)
			abort();
	audit_query_release(&query);
	buf_release(&answer.body);
	free(text);
	return 0;
}
