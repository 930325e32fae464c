#include "sandbox/proxy/tls.h"

#include <arpa/inet.h>

#define PEM_START "-----BEGIN "

static int start(struct stream *stream, unsigned side, gnutls_certificate_credentials_t credentials,
		 struct error *err)
{
	static const gnutls_datum_t protocol = { (unsigned char *)"http/1.1", 8 };
	int rc = gnutls_init(&stream->tls, side | GNUTLS_NONBLOCK | GNUTLS_NO_TICKETS);

	if (rc == 0)
		rc = gnutls_set_default_priority_append(stream->tls, "-VERS-TLS1.0:-VERS-TLS1.1",
							NULL, 0);
	if (rc == 0)
		rc = gnutls_credentials_set(stream->tls, GNUTLS_CRD_CERTIFICATE, credentials);
	if (rc == 0)
		rc = gnutls_alpn_set_protocols(stream->tls, &protocol, 1, 0);
	return rc < 0 ? error_set(err, "cannot start TLS: %s", gnutls_strerror(rc)) : 0;
}

int tls_accept(struct stream *client, struct authority *authority, char *const *hosts,
	       struct error *err)
{
	if (gnutls_certificate_allocate_credentials(&client->identity) < 0)
		abort();
	if (authority_certify(authority, hosts, client->identity, err) < 0 ||
	    start(client, GNUTLS_SERVER, client->identity, err) < 0)
		return -1;
	return stream_handshake(client, err);
}

/* One at a time, since GnuTLS drops a whole list for one certificate that it cannot read. */
static void add_certificates(gnutls_certificate_credentials_t credentials, const char *pem,
			     size_t len)
{
	for (const char *end = pem + len, *next; pem < end; pem = next) {
		next = memmem(pem + 1, (size_t)(end - pem - 1), PEM_START, strlen(PEM_START));
		next = next ? next : end;
		gnutls_certificate_set_x509_trust_mem(
			credentials,
			&(gnutls_datum_t){ (unsigned char *)pem, (unsigned)(next - pem) },
			GNUTLS_X509_FMT_PEM);
	}
}

static int read_trust(struct tls_trust *trust, int fd, struct error *err)
{
	off_t size = lseek(fd, 0, SEEK_END);

	if (size < 0 || size > TLS_TRUST_MAX_BYTES)
		return error_set(err, "the trusted certificates are no file of at most %d bytes",
				 TLS_TRUST_MAX_BYTES);
	char *pem = mem_alloc((size_t)size + 1);
	int rc = pread(fd, pem, (size_t)size, 0) == size
			 ? 0
			 : error_errno(err, "cannot read the trusted certificates");
	if (rc == 0 && gnutls_certificate_allocate_credentials(&trust->credentials) < 0)
		abort();
	if (rc == 0)
		add_certificates(trust->credentials, pem, (size_t)size);
	free(pem);
	return rc;
}

static int check_server(gnutls_session_t tls, const char *host, struct error *err)
{
	gnutls_typed_vdata_st wanted[] = {
		{ GNUTLS_DT_DNS_HOSTNAME, (unsigned char *)host, 0 },
		{ GNUTLS_DT_KEY_PURPOSE_OID, (unsigned char *)GNUTLS_KP_TLS_WWW_SERVER, 0 },
	};
	gnutls_datum_t text = { 0 };
	unsigned status = GNUTLS_CERT_INVALID;
	int rc = gnutls_certificate_verify_peers(tls, wanted, COUNT_OF(wanted), &status);

	if (rc == 0 && status == 0)
		return 0;
	if (rc == 0)
		rc = gnutls_certificate_verification_status_print(status, GNUTLS_CRT_X509, &text,
								  0);
	error_fill(err, 0, "the server's certificate failed its check, so nothing was sent. %s%s",
		   rc < 0 ? gnutls_strerror(rc) : (char *)text.data,
		   status & GNUTLS_CERT_SIGNER_NOT_FOUND
			   ? "To trust its issuer, start approvd with SSL_CERT_FILE naming it."
			   : "");
	gnutls_free(text.data);
	return -1;
}

int tls_connect(struct stream *server, struct tls_trust *trust, int trust_fd, const char *host,
		struct error *err)
{
	struct in6_addr address;

	pthread_mutex_lock(&trust->lock);
	int rc = trust->credentials ? 0 : read_trust(trust, trust_fd, err);
	pthread_mutex_unlock(&trust->lock);
	if (rc < 0 || start(server, GNUTLS_CLIENT, trust->credentials, err) < 0)
		return -1;
	if (inet_pton(AF_INET, host, &address) != 1 && inet_pton(AF_INET6, host, &address) != 1 &&
	    gnutls_server_name_set(server->tls, GNUTLS_NAME_DNS, host, strlen(host)) < 0)
		return error_set(err, "TLS cannot name this host");
	return stream_handshake(server, err) < 0 ? -1 : check_server(server->tls, host, err);
}
