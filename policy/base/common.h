/*
 * The build includes this before every C file: the C library's everyday headers, and the types that
 * every module speaks in. Calls that cannot be bounded or that start a shell do not compile.
 */
#pragma once

#include "policy/base/buf.h"
#include "policy/base/clock.h"
#include "policy/base/compiler.h"
#include "policy/base/error.h"
#include "policy/base/hash.h"
#include "policy/base/jsonx.h"
#include "policy/base/map.h"
#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/strlist.h"
#include "policy/base/text.h"

#include <alloca.h>
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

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
