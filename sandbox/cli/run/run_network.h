/* Sets up a run's network: its listening sockets, and what its two helpers start with. */
#pragma once

#include "sandbox/supervisor/network/network.h"

/*
 * Adds the helpers and listeners to a copy of the options, and binds the ports to publish. Starts
 * no thread and no process.
 */
MUST_CHECK struct run_network *run_network_new(const struct network *options, struct error *err);
/* Starts to accept, unless it already does. The sandbox must outlive the network. */
MUST_CHECK int run_network_start(struct run_network *network, struct sandbox *sandbox,
				 struct error *err);
/* Ends every connection and both helpers. Close the ask first. */
void run_network_free(struct run_network *network);
