# SPDX-License-Identifier: GPL-2.0-only OR MIT

set(CMAKE_INCLUDE_CURRENT_DIR ON)
set(CMAKE_INCLUDE_CURRENT_DIR_IN_INTERFACE ON)

pkg_check_modules(compression REQUIRED IMPORTED_TARGET zlib libzstd)
add_library(pfq-pcap-file STATIC util/decompress.cpp util/format_pcap.cpp util/format_pcapng.cpp util/input.cpp
	util/link_type.cpp util/pcap_file.cpp util/pcap_reader.cpp)
target_link_libraries(pfq-pcap-file PUBLIC pfq-internal PkgConfig::pcap PRIVATE Boost::headers PkgConfig::compression)

add_library(pfq-proc-table STATIC host/proc_table.cpp)

add_library(pfq-traffic STATIC cmd/gen/rewrite.cpp cmd/gen/synthetic.cpp)
target_link_libraries(pfq-traffic PUBLIC pfq-internal)

add_library(pfq-checks STATIC cmd/doctor/checks.cpp host/machine.cpp host/nic.cpp util/text.cpp)
target_link_libraries(pfq-checks PUBLIC pfq-internal PRIVATE PkgConfig::netlink)

file(GLOB commands CONFIGURE_DEPENDS calls/*.cpp capture/*.cpp cmd/*/*.cpp flows/*.cpp model/*.cpp recording/*.cpp)
list(FILTER commands EXCLUDE REGEX "/(checks|rewrite|synthetic)[.]cpp$")
add_executable(pfq-command main.cpp ${commands} host/namespaces.cpp host/process.cpp util/command.cpp util/file.cpp util/json_table.cpp
	util/lang_json.cpp util/meter.cpp util/metrics.cpp util/rows.cpp util/terminal.cpp util/ticker.cpp util/time_text.cpp)
target_link_libraries(pfq-command PRIVATE pfq-checks pfq-irq pfq-offline pfq-pcap-file pfq-proc-table pfq-traffic
	Boost::json Boost::program_options PkgConfig::compression PkgConfig::curses PkgConfig::systemd PkgConfig::toml
	PkgConfig::nettle PkgConfig::osip PkgConfig::uring Threads::Threads)
set_target_properties(pfq-command PROPERTIES OUTPUT_NAME pfq BUILD_RPATH ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
add_dependencies(pfq-command pcap-pfq)
add_custom_command(TARGET pfq-command POST_BUILD
	COMMAND ${CMAKE_COMMAND} -E create_symlink pfq $<TARGET_FILE_DIR:pfq-command>/pfq-counters
	COMMAND ${CMAKE_COMMAND} -E create_symlink pfq $<TARGET_FILE_DIR:pfq-command>/pfq-gen)
