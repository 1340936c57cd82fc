// SPDX-License-Identifier: MIT
/* kv, connections: the example server, as it is. */

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "../../examples/kv/resp.c"
#include "../../examples/kv/server.c"
#include "../../examples/kv/store.c"
/* NOLINTEND(bugprone-suspicious-include) */
