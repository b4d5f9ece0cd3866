pfq_open(3)

# NAME

pfq_open, pfq_close, pfq_fd, pfq_set_filter, pfq_get_stats, pfq_last_error,
pfq_version - PFQ sockets

# SYNOPSIS

```
#include <pfq/pfq.h>

int pfq_open(const struct pfq_open_opts *opts, struct pfq_socket **socket);
void pfq_close(struct pfq_socket *socket);
int pfq_fd(const struct pfq_socket *socket);
int pfq_set_filter(struct pfq_socket *socket,
        const struct sock_filter *insns, size_t count);
int pfq_get_stats(const struct pfq_socket *socket,
        struct pfq_socket_stats *stats, size_t size);
const char *pfq_last_error(void);
const char *pfq_version(void);
```

Build with *pkg-config --cflags --libs libpfq*.

# DESCRIPTION

*pfq_open*() makes a socket with one reader's queue, and loads the module if
need be. It needs CAP_NET_RAW. In _opts_, set _size_ to the structure's size; a
field left zero has its default, as has every field of a null pointer.
*pfq_close*() flushes what was sent, and leaves every group.

*pfq_fd*() is for *poll*(2): it is readable when *pfq_read*(3) would not wait.

*pfq_set_filter*() gives the socket a classic BPF filter in place of its
group's. A _count_ of 0 removes it.

*pfq_get_stats*() fills _size_ bytes with exact counters, for which offered =
delivered + filtered + lost.

# RETURN VALUE

Any call of the library that fails returns a negative errno. *pfq_last_error*()
then gives that thread the cause and, where there is one, the cure.

# SEE ALSO

*pfq_join*(3), *pfq_read*(3), *pfq_send*(3), *pfq*(1)
