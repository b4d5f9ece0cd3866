%YAML 1.1
---
# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# The least that logs flows and web requests, from four workers.
vars:
  address-groups:
    HOME_NET: any
pcap:
  - interface: near
    threads: 4
threading:
  detect-thread-ratio: 2 # else there is at most one worker for each CPU
outputs:
  - eve-log:
      enabled: yes
      filename: eve.json
      types: [http, flow]
app-layer:
  protocols:
    http:
      enabled: yes
mpm-algo: ac
spm-algo: bm
max-pending-packets: 64
classification-file: /dev/null
reference-config-file: /dev/null
threshold-file: /dev/null
