pfq_read(3)

# NAME

pfq_read, pfq_next, pfq_packet_data, pfq_wake - read packets from PFQ

# SYNOPSIS

```
#include <pfq/pfq.h>

int pfq_read(struct pfq_socket *socket, struct pfq_batch *batch,
        int timeout_ms);
const struct pfq_packet *pfq_next(struct pfq_batch *batch);
const uint8_t *pfq_packet_data(const struct pfq_packet *packet);
void pfq_wake(const struct pfq_socket *socket);
```

# DESCRIPTION

*pfq_read*() takes every packet that has arrived, and returns how many. It waits
up to _timeout_ms_ for the first: 0 not at all, -1 without limit. The packets
stay valid until the next read. One thread at a time may read a socket.

*pfq_next*() gives the batch's next packet, or null. *pfq_packet_data*() gives
its _caplen_ bytes, from the Ethernet header.

*pfq_wake*() interrupts the present read, or else the next. It is safe in a
signal handler.

# ERRORS

*EINTR*
	A signal handler ran, or *pfq_wake*() was called.

*ENODEV*
	Once, when a source device has gone. The socket goes on with the others.

# SEE ALSO

*pfq_open*(3), *pfq_join*(3)
