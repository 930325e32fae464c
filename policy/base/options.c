#include "policy/base/options.h"

#include <getopt.h>

enum { FIRST_LONG_CODE = 256 };

static struct option *describe(const struct option_row *rows, struct buf *letters)
{
	int count = 0;

	while (rows[count].name)
		count++;
	struct option *longs = mem_alloc((size_t)(count + 1) * sizeof(*longs));
	for (int i = 0; i < count; i++) {
		int argument = rows[i].flag ? no_argument : required_argument;

		longs[i] = (struct option){ rows[i].name, argument, NULL, FIRST_LONG_CODE + i };
		if (rows[i].letter)
			buf_printf(letters, "%c%s", rows[i].letter, rows[i].flag ? "" : ":");
	}
	return longs;
}

static int apply(const struct option_row *rows, int code, char **argv, struct error *err)
{
	const struct option_row *row = rows;

	if (code == ':')
		return error_set(err, "%s needs a value", argv[optind - 1]);
	if (code == '?' && optopt > 0 && optopt < FIRST_LONG_CODE)
		return error_set(err, "unknown option -%c; try --help", optopt);
	if (code == '?')
		return error_set(err, "unknown option %s; try --help", argv[optind - 1]);
	while (code != FIRST_LONG_CODE + (row - rows) && code != row->letter)
		row++;
	if (row->flag)
		*row->flag = true;
	else if (row->value)
		*row->value = optarg;
	else
		strlist_add(row->list, optarg);
	return 0;
}

int options_parse(const struct option_row *rows, enum option_order order, int argc, char **argv,
		  struct error *err)
{
	struct buf letters = BUF_INIT;
	int code, rc = 0;

	buf_add_text(&letters, order == OPTIONS_FIRST ? "+:" : ":");
	struct option *longs = describe(rows, &letters);
	optind = 0;
	while (rc == 0 && (code = getopt_long(argc, argv, letters.data, longs, NULL)) != -1)
		rc = apply(rows, code, argv, err);
	free(longs);
	buf_release(&letters);
	return rc < 0 ? -1 : optind;
}
