# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# User space. The Makefile runs this, with build/cmake as the build folder.
cmake_minimum_required(VERSION 3.22)
file(STRINGS kernel/VERSION version)
project(pfq VERSION ${version} LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
	set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
option(PFQ_WERROR "Treat warnings as errors" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
cmake_path(GET CMAKE_BINARY_DIR PARENT_PATH output)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${output}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${output}/lib)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${PFQ_WERROR}>:-Werror>)

include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
# Older CMake has its own search for Boost, which RHEL 9's needs.
if(POLICY CMP0167)
	cmake_policy(SET CMP0167 NEW)
endif()
find_package(Boost 1.75 REQUIRED COMPONENTS json program_options)
pkg_check_modules(pcap REQUIRED IMPORTED_TARGET libpcap)
pkg_check_modules(bpf REQUIRED IMPORTED_TARGET libbpf)
pkg_check_modules(netlink REQUIRED IMPORTED_TARGET libnl-genl-3.0 libnl-route-3.0)
pkg_check_modules(curses REQUIRED IMPORTED_TARGET ncursesw)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)
pkg_check_modules(toml REQUIRED IMPORTED_TARGET tomlplusplus)
pkg_check_modules(nettle REQUIRED IMPORTED_TARGET nettle)
pkg_check_modules(osip REQUIRED IMPORTED_TARGET libosip2)
pkg_check_modules(uring REQUIRED IMPORTED_TARGET liburing)

add_subdirectory(user)
add_subdirectory(tools/pfq)
add_subdirectory(examples)
add_subdirectory(packaging)
add_subdirectory(tests EXCLUDE_FROM_ALL)
