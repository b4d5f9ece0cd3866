# SPDX-License-Identifier: GPL-2.0-only OR MIT

add_executable(pfq-reader reader.c)
target_link_libraries(pfq-reader PRIVATE pfq)

add_executable(pfq-flow-monitor flow_monitor.cpp)
target_link_libraries(pfq-flow-monitor PRIVATE pfq Threads::Threads)

add_executable(pfq-balancer balancer.cpp)
target_link_libraries(pfq-balancer PRIVATE pfq)

add_executable(pfq-flow-counter flow_counter.c)
target_link_libraries(pfq-flow-counter PRIVATE pfq)

add_executable(pfq-shunt shunt.cpp)
target_link_libraries(pfq-shunt PRIVATE pfq)
