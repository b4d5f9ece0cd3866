pfq_set_add(3)

# NAME

pfq_set_add, pfq_set_delete, pfq_set_load, pfq_set_list,
pfq_get_set_stats - the sets of networks and names of a PFQ group

# SYNOPSIS

```
#include <pfq/pfq.h>

int pfq_set_add(struct pfq_socket *socket, int group, const char *set,
        const char *entries);
int pfq_set_delete(struct pfq_socket *socket, int group, const char *set,
        const char *entries);
int pfq_set_load(struct pfq_socket *socket, int group, const char *set,
        const char *entries);
int pfq_set_list(const struct pfq_socket *socket, int group, const char *set,
        int (*visit)(const char *entry, void *user), void *user);

int pfq_get_set_stats(const struct pfq_socket *socket, int group,
        unsigned int index, struct pfq_set_stats *stats, size_t size);
```

# DESCRIPTION

The first three calls change a set that the group's program uses, at one instant
or else not at all. _entries_ is the text of a list, with an entry on each line,
as in the set's file, but only *pfq_set_load*() allows a title or a heading.
Changes that run at the same time all take effect.

*pfq_set_add*() and *pfq_set_delete*() return how many entries they added or
deleted. Deleting a mere part of an entry fails with *ENOENT*.
*pfq_set_load*() replaces all entries. Each takes time in proportion to the
set's size.

*pfq_set_list*() shows _visit_ each entry, in order. If that returns anything but
0, so does the call, at once.

Rights are as for maps. *pfq_get_set_stats*() is for anyone; _index_ counts from
0, and *ERANGE* follows the last set.

# SEE ALSO

*pfq_open*(3) for errors, *pfq_map_lookup*(3), *pfq-set-add*(1)
