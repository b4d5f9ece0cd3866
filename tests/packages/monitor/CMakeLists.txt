# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# A user's project, which knows only the installed files.
cmake_minimum_required(VERSION 3.22)
project(monitor LANGUAGES CXX)

find_package(pfq 0.1 REQUIRED)
find_path(examples flow_monitor.cpp PATHS ${pfq_INCLUDE_DIR}/../share/doc/pfq/examples NO_DEFAULT_PATH REQUIRED)
add_executable(monitor ${examples}/flow_monitor.cpp)
target_link_libraries(monitor PRIVATE pfq::pfq++)
