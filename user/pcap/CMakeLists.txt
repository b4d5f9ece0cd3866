# SPDX-License-Identifier: GPL-2.0-only OR MIT

add_library(pfq-irq STATIC irq.c text.c)
target_include_directories(pfq-irq PRIVATE include)
target_link_libraries(pfq-irq PUBLIC pfq-internal)

# Its call of the real dlopen() must be a jump.
set_source_files_properties(dlopen.c PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")

# It has its own copy of libpfq, so that one file is all there is to preload.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/libpcap-pfq.map)
add_library(pcap-pfq SHARED activate.c channels.c config_file.c create.c device.c fanout.c groups.c
	dlopen.c handle.c inspect.c link.c name.c privilege.c read.c real.c send.c settings.c filter.c)
target_include_directories(pcap-pfq PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(pcap-pfq PRIVATE pfq-irq PUBLIC PkgConfig::pcap)
target_link_options(pcap-pfq PRIVATE LINKER:--no-undefined,--gc-sections,-z,now,--version-script=${exports})
set_target_properties(pcap-pfq PROPERTIES SOVERSION 1 LINK_DEPENDS ${exports})
