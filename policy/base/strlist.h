/* A list that owns its strings. Once anything has been added, items ends in NULL, as argv does. */
#pragma once

#include "policy/base/compiler.h"

struct strlist {
	char **items;
	size_t count;
	size_t capacity;
};

#define STRLIST_INIT ((struct strlist){ 0 })

void strlist_release(struct strlist *list);
/* Adds a copy. */
void strlist_add(struct strlist *list, const char *text);
/* The same, unless the list has it. */
void strlist_add_once(struct strlist *list, const char *text);
/* Takes a heap string. */
void strlist_take(struct strlist *list, char *text);
/* Adds a copy of each string of a NULL-terminated array, which may itself be NULL. */
void strlist_add_all(struct strlist *list, char *const *texts);
bool strlist_has(const struct strlist *list, const char *text);
