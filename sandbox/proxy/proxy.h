/*
 * approvd-proxy reads all HTTP and SOCKS, from clients and from the host's own proxy, and copies
 * the bytes. It decides nothing, and has only the sockets that the supervisor sends it.
 */
#pragma once

#include "sandbox/helper_main.h"

extern const struct helper_program proxy_program;
