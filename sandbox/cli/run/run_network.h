/* Sets up a run's network: its listening sockets, and what its helpers start with. */
#pragma once

#include "sandbox/supervisor/network/network.h"

struct ca_files;
struct run_setup;

/*
 * Adds the helpers and listeners to a copy of the options, and binds the ports to publish. Starts
 * no thread and no process.
 */
MUST_CHECK struct run_network *run_network_new(const struct network *options,
					       const struct run_setup *setup, struct error *err);
/* Starts to accept, unless it already does. The sandbox must outlive the network. */
MUST_CHECK int run_network_start(struct run_network *network, struct sandbox *sandbox,
				 struct error *err);
/* What the supervisor has of it; NULL for NULL. */
const struct network *run_network_served(const struct run_network *network);
/* Starts the helpers that the files need. A failure is told, and leaves the files empty. */
void run_network_fill(struct run_network *network, struct ca_files *files);
/* Makes them, and fills them unless that can wait. */
void run_network_make_ca_files(struct run_network *network, struct ca_files *files);
/* Ends every connection and the helpers. Close the ask first. */
/* Where the proxy's clients connect, or -1. network may be NULL. */
int run_network_listener(const struct run_network *network, const struct sandbox *sandbox);
void run_network_free(struct run_network *network);
