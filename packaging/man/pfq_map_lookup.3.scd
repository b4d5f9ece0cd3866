pfq_map_lookup(3)

# NAME

pfq_map_lookup, pfq_map_set, pfq_map_delete, pfq_map_walk, pfq_get_map_stats,
pfq_map_registers, pfq_distinct_merge, pfq_distinct_count,
pfq_frame_key - the maps of a PFQ group

# SYNOPSIS

```
#include <pfq/pfq.h>

int pfq_map_lookup(const struct pfq_socket *socket, int group, const char *map,
        struct pfq_map_entry *entries, size_t count);
int pfq_map_set(struct pfq_socket *socket, int group, const char *map,
        const struct pfq_map_entry *entries, size_t count);
int pfq_map_delete(struct pfq_socket *socket, int group, const char *map,
        struct pfq_map_entry *entries, size_t count);
int pfq_map_walk(const struct pfq_socket *socket, int group, const char *map,
        uint64_t *cursor, struct pfq_map_entry *entries, size_t count);

int pfq_map_registers(const struct pfq_socket *socket, int group,
        const char *map, struct pfq_map_entry *entries, size_t count,
        uint8_t *registers);
void pfq_distinct_merge(uint8_t *into, const uint8_t *from);
uint64_t pfq_distinct_count(const uint8_t *registers);

int pfq_get_map_stats(const struct pfq_socket *socket, int group,
        unsigned int index, struct pfq_map_stats *stats, size_t size);
int pfq_frame_key(const void *frame, size_t len, unsigned int flags,
        struct pfq_map_key *key);
```

# DESCRIPTION

The first four calls take up to *PFQ_MAX_MAP_BATCH* entries of a map that the
group's program uses, and return their number. Packets go on meanwhile, and each
entry is read or written atomically. A key with the value 0 has no entry. A map
ignores the fields that are not in its key.

*pfq_map_lookup*() fills in each value, and *pfq_map_delete*() each last value.
*pfq_map_set*() makes entries as a packet would, so it can evict others.
*pfq_map_walk*() fills in the next entries from a _cursor_ that starts as 0, and
returns 0 at the end. It meets once each entry that lasts all through the walk.

The entries of a distinct map cannot be set. *pfq_map_registers*() looks them up
and also fills in *PFQ_REGISTERS* bytes for each, which are its sketch.
*pfq_distinct_merge*() makes _into_ the sketch of the values of both, from any
hosts, and *pfq_distinct_count*() estimates how many values a sketch has.

Reading is for the creator's user and CAP_NET_ADMIN. Writing changes the group,
as in *pfq_join*(3). *pfq_get_map_stats*() is for anyone; _index_ counts from 0,
and *ERANGE* follows the last map.

*pfq_frame_key*() makes the key of an Ethernet frame or, with *PFQ_FRAME_INNER*,
of its innermost packet. It needs no module. *ENODATA* means that the frame is
not IP, is cut short or is a later fragment; the other fields are filled in.

# SEE ALSO

*pfq_open*(3) for errors, *pfq_join*(3)
