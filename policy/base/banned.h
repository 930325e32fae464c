/* Included before every C file. Unbounded calls, and those that start a shell, do not compile. */
#pragma once

#include <alloca.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#undef alloca
#undef sprintf
#define alloca(...) alloca_is_banned
#define atoi(...) atoi_is_banned
#define popen(...) popen_is_banned
#define sprintf(...) sprintf_is_banned
#define strcat(...) strcat_is_banned
#define strcpy(...) strcpy_is_banned
#define strncpy(...) strncpy_is_banned
#define strtok(...) strtok_is_banned
#define system(...) system_is_banned
