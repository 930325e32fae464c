#include "policy/base/strlist.h"

void strlist_release(struct strlist *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
	*list = STRLIST_INIT;
}

void strlist_take(struct strlist *list, char *text)
{
	list->items = mem_grow(list->items, list->count + 1, &list->capacity, sizeof(char *));
	list->items[list->count++] = text;
}

void strlist_add(struct strlist *list, const char *text)
{
	strlist_take(list, mem_strdup(text));
}

void strlist_add_once(struct strlist *list, const char *text)
{
	if (!strlist_has(list, text))
		strlist_add(list, text);
}

void strlist_add_all(struct strlist *list, char *const *texts)
{
	for (; texts && *texts; texts++)
		strlist_add(list, *texts);
}

bool strlist_has(const struct strlist *list, const char *text)
{
	for (size_t i = 0; i < list->count; i++)
		if (strcmp(list->items[i], text) == 0)
			return true;
	return false;
}
