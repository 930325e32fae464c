/* Starts TLS 1.2 or later on a stream, for HTTP/1.1. After a failure, only release the stream. */
#pragma once

#include "sandbox/proxy/authority.h"
#include "sandbox/proxy/stream.h"

enum { TLS_FIRST_BYTE = 22, TLS_TRUST_MAX_BYTES = 16 << 20 };

/* The certificates that a server's must lead to, read at first need. Safe from any thread. */
struct tls_trust {
	pthread_mutex_t lock;
	gnutls_certificate_credentials_t credentials;
};

/* Answers a client as these hosts, whatever name it asks for. */
MUST_CHECK int tls_accept(struct stream *client, struct authority *authority, char *const *hosts,
			  struct error *err);
/* Fails unless the server proves to be that host. trust_fd is a file of PEM certificates. */
MUST_CHECK int tls_connect(struct stream *server, struct tls_trust *trust, int trust_fd,
			   const char *host, struct error *err);
