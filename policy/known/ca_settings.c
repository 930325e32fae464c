#include "policy/known/ca_settings.h"

const char *const ca_system_files[] = {
	"/etc/ssl/certs/ca-certificates.crt",
	"/etc/pki/tls/certs/ca-bundle.crt",
	"/etc/ssl/ca-bundle.pem",
	"/etc/ssl/cert.pem",
	NULL,
};

const struct ca_variable ca_variables[] = {
	{ "SSL_CERT_DIR", CA_FOLDERS },
	{ "GIT_SSL_CAPATH", CA_FOLDERS },
	{ "SSL_CERT_FILE", CA_ALL },
	{ "CURL_CA_BUNDLE", CA_ALL },
	{ "GIT_SSL_CAINFO", CA_ALL },
	{ "REQUESTS_CA_BUNDLE", CA_ALL },
	{ "PIP_CERT", CA_ALL },
	{ "CARGO_HTTP_CAINFO", CA_ALL },
	{ "npm_config_cafile", CA_ALL },
	{ "NODE_EXTRA_CA_CERTS", CA_ADDED },
	{ "DENO_CERT", CA_ADDED },
	{ "CODEX_CA_CERTIFICATE", CA_ADDED },
	{ 0 },
};

const struct ca_setting ca_settings[] = {
	{ "~/.npmrc", "cafile" },
	{ "~/.yarnrc", "cafile" },
	{ "~/.config/pip/pip.conf", "cert" },
	{ "~/.pip/pip.conf", "cert" },
	{ "/etc/pip.conf", "cert" },
	{ "~/.cargo/config.toml", "cainfo" },
	{ "~/.curlrc", "cacert --cacert" },
	{ 0 },
};

const struct ca_setting ca_project_settings[] = {
	{ "./.npmrc", "cafile" },
	{ "./.cargo/config.toml", "cainfo" },
	{ 0 },
};
