pfq_join(3)

# NAME

pfq_join, pfq_leave, pfq_set_weight, pfq_set_classes, pfq_bind, pfq_unbind,
pfq_set_program, pfq_get_program, pfq_check_program, pfq_set_group_filter,
pfq_pause, pfq_resume, pfq_get_group_stats, pfq_explain_path - PFQ groups

# SYNOPSIS

```
#include <pfq/pfq.h>

int pfq_join(struct pfq_socket *socket, int group,
        const struct pfq_join_opts *opts);
int pfq_leave(struct pfq_socket *socket, int group);
int pfq_set_weight(struct pfq_socket *socket, int group, unsigned int weight);
int pfq_set_classes(struct pfq_socket *socket, int group, uint64_t classes);

int pfq_bind(struct pfq_socket *socket, int group, const char *source,
        unsigned int flags);
int pfq_unbind(struct pfq_socket *socket, int group, const char *source);
int pfq_set_program(struct pfq_socket *socket, int group, const char *program);
int pfq_set_group_filter(struct pfq_socket *socket, int group,
        const struct sock_filter *insns, size_t count);
int pfq_pause(struct pfq_socket *socket, int group);
int pfq_resume(struct pfq_socket *socket, int group);

int pfq_get_program(const struct pfq_socket *socket, int group, char *text,
        size_t size);
int pfq_get_group_stats(const struct pfq_socket *socket, int group,
        struct pfq_group_stats *stats, size_t size);
int pfq_check_program(const char *program);
int pfq_explain_path(const struct pfq_socket *socket, const char *device,
        char *text, size_t size);
```

# DESCRIPTION

A group is a set of sockets that share sources and one pfq-lang program. It ends
with its last member. A source is a device ("eth0"), one hardware queue of it
("eth0/3"), or "any".

*pfq_join*() joins _group_, from 0 to 65535 or *PFQ_GROUP_ANY*, and returns its
id. A new group is made from _opts_. For one that exists, each setting that is
not zero must equal the group's, or the call fails with *EEXIST* and names the
difference. A member's weight and classes decide its share. Members with the same
_team_ share by flow what the program does not steer. With *PFQ_JOIN_OBSERVE*, a
socket gets a copy of a running group's packets and takes no share. One that would
take a share with a filter unlike the other members' fails with *EEXIST*.

If a NIC is moved to the xdp path, *pfq_join*() and *pfq_bind*() return only when
its link is back, or after 30 seconds. *pfq_explain_path*() returns the
*enum pfq_ingress* that a device has or, with no group on it, would get by
default. For the tap path it writes the cause and the cure to _text_, as
*snprintf*(3) would; otherwise it leaves _text_ empty.

A worker that restarts gets its flows back. It is known by the variable
*PFQ_WORKER*, or else by its command line and its CPUs.

The second set of calls changes a group, for a member that has the creator's
user or CAP_NET_ADMIN; if the group forwards or is exclusive, only the latter.
Each packet meets the old setting or the new.

*pfq_get_program*() copies the program's text as *snprintf*(3) would, for the
creator's user or CAP_NET_ADMIN. *pfq_get_group_stats*() is for anyone.
*pfq_check_program*() only compiles and reads the files of the program's sets. It
needs no module. A set's relative path is from the working folder.

# SEE ALSO

*pfq_open*(3) for errors, *pfq_read*(3)
