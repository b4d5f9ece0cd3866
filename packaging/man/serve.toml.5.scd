serve.toml(5)

# NAME

serve.toml - the shared groups that pfq serve holds

# DESCRIPTION

The file is TOML, with one table for each group, named by its id from 0 to
65535. Letter case in keys and in choices makes no difference. One value stands
for a list of one. The systemd unit reads _/etc/pfq/serve.toml_.

```
[group.42]
sources = ["eth0", "eth1/3"]
program = "@ids.pfq"
egress = ["eth2", { device = "eth3", weight = 2 }]
```

# KEYS

*sources*
	Devices, hardware queues as in "eth1/3", or "any". Required.

*program*
	pfq-lang, or "@FILE" from this file's folder. Default: "inner steer_flow".

*filter*
	A *pcap-filter*(7) expression, for members that have none of their own.

*egress*
	Devices that each send their share, as members. Each is a name, or a table
	with *device*, *weight* (1 to 255) and *classes* (0 to 62).

A reload cannot change the rest:

*direction*
	"in" (the default), "out" or "both".

*ingress*
	"auto" (the default), "tap", "driver" or "xdp". With "auto", a dedicated port
	gets the xdp path. Attaching XDP needs CAP_SYS_ADMIN.

*exclusive*
	With true, the host gets only what the program gives it.

*promiscuous*
	Default: true.

*key*
	Of the steering hash. Default: random.

# LIMITS

The file may have 1 MiB, and 4096 dots in a line. A longer program goes in a
file of its own.

# SEE ALSO

*pfq-serve*(1), *pfq*(1)
