pfq(1)

# NAME

pfq - capture, steer and send packets with the PFQ kernel module

# SYNOPSIS

*pfq* _COMMAND_ [_OPTION_]...

# COMMANDS

Each has a page, such as *pfq-capture*(1) or *pfq-lang-run*(1), and *--help*.

*capture*, *exec*
	Count or save packets; run an unmodified libpcap program on PFQ.

*record*, *extract*
	Record a link to disk continuously; get packets back by time and filter.

*flows*
	Print or export flow records, time series and call records.

*gen*, *bridge*
	Send or replay packets; join two devices.

*serve*
	Hold shared groups, so that workers can come and go. See *serve.toml*(5).

*status*, *top*
	Show the groups, the workers and every drop.

*doctor*, *tune*
	Check a device's set-up; apply the cures.

*lang check*, *lang run*, *lang list*, *lang show*, *lang load*
	Work with pfq-lang programs.

*set add*, *set del*, *set load*, *set list*
	Change or list a running group's block list or list of names.

A _PROGRAM_ is pfq-lang text, or *@*_FILE_. Data goes to standard output and
messages to standard error.

# EXIT STATUS

0, 1 for a failure, or 2 for wrong usage.

# SEE ALSO

*pfq-omatic*(1), *pfq_open*(3), and the manual in _/usr/share/doc/pfq_
