/*
 * Lists secret values, for policy/mask/known_secrets.h. A list is a JSON object, value -> a phrase
 * that says where it is from. What is too short or too like a word is left out.
 */
#pragma once

#include "sandbox/plan/plan.h"

/* Of a larger file only the tables of variables and headers are read, up to the second limit. */
enum { SECRET_LIST_FILE_MAX_BYTES = 64 << 10, SECRET_LIST_TABLES_MAX_BYTES = 16 << 20 };

/* This process's secret variables, and those that the plan withholds or replaces. */
void secret_list_add_environment(json_t *values, const struct plan *plan);
/* What a name or a shape marks as a secret in a file of settings, whatever closes that file. */
void secret_list_add_file(json_t *values, const char *path);
/* The same for an agent's login, and any random value in it: OAuth's may be named "access". */
void secret_list_add_login(json_t *values, const char *path);
/* As for a login, for the text of a file such as .env. */
void secret_list_add_store(json_t *values, const struct buf *text, const char *path);
