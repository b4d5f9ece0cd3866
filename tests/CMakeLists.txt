# SPDX-License-Identifier: GPL-2.0-only OR MIT

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${output}/tests)
pkg_check_modules(xdp IMPORTED_TARGET libxdp libbpf)

add_executable(pcap-counter bench/pcap_counter.c)
target_link_libraries(pcap-counter PRIVATE PkgConfig::pcap)
if(xdp_FOUND)
	add_executable(xdp-counter bench/xdp_counter.c)
	target_link_libraries(xdp-counter PRIVATE PkgConfig::xdp)
endif()
add_custom_target(bench DEPENDS pfq-command pcap-counter xdp-counter)
