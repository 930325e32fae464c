/*
 * The server's TLS certificate and key, as they were read at one time. A connection keeps the ones
 * that it began with, so that renewing them ends none. Loop thread only.
 */
#pragma once

#include "policy/base/error.h"

struct certificate;

/* From two PEM files. Fails unless the key is the certificate's. */
MUST_CHECK struct certificate *certificate_new(const char *chain_path, const char *key_path,
					       struct error *err);
/* Gives it to a GnuTLS session before the handshake, and returns another reference. */
MUST_CHECK struct certificate *certificate_present(struct certificate *certificate, void *session);
/* Drops one reference. */
void certificate_free(struct certificate *certificate);
