# SPDX-License-Identifier: GPL-2.0-only OR MIT

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${output}/tests)
pkg_check_modules(xdp IMPORTED_TARGET libxdp libbpf)

add_executable(pcap-counter bench/pcap_counter.c)
target_link_libraries(pcap-counter PRIVATE PkgConfig::pcap)
add_executable(pcap-sender bench/pcap_sender.c)
target_link_libraries(pcap-sender PRIVATE PkgConfig::pcap)
if(xdp_FOUND)
	add_executable(xdp-counter bench/xdp_counter.c)
	target_link_libraries(xdp-counter PRIVATE PkgConfig::xdp)
endif()
add_executable(steering-bench bench/steering.cpp)
target_link_libraries(steering-bench PRIVATE pfq-offline test-support)
add_executable(queue-bench bench/queue.cpp)
target_link_libraries(queue-bench PRIVATE pfq-offline test-support)
add_executable(map-bench bench/map.cpp)
target_link_libraries(map-bench PRIVATE pfq-offline test-support)
add_executable(bench-traces bench/traces.cpp)
target_link_libraries(bench-traces PRIVATE test-support)
add_executable(shunter bench/shunter.cpp)
target_link_libraries(shunter PRIVATE pfq)
add_custom_target(bench DEPENDS pfq-command bench-traces shunter map-bench queue-bench steering-bench pcap-counter pcap-sender xdp-counter)

# These are linked only in the sanitizers' own build, which tests/fuzz/run makes.
foreach(target compiler parser verifier)
	add_executable(fuzz-${target} fuzz/${target}.cpp)
	target_link_libraries(fuzz-${target} PRIVATE pfq-offline)
	target_link_options(fuzz-${target} PRIVATE -fsanitize=fuzzer)
endforeach()

# tests/protocol/run builds this under ThreadSanitizer; here it is for the linters.
add_executable(protocol-race protocol/race.c)
target_include_directories(protocol-race PRIVATE ../user/lib)
target_link_libraries(protocol-race PRIVATE pfq-offline Threads::Threads)

# Tests are many and short, so they are built for a quick compile.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-g0> $<$<COMPILE_LANGUAGE:CXX>:-O0>)

add_library(test-support STATIC support/frames.cpp support/network.cpp support/shell.cpp support/traffic.cpp support/tunnels.cpp support/xsk.cpp)
target_include_directories(test-support PUBLIC support)
target_compile_definitions(test-support PUBLIC PFQ_TOP="${PROJECT_SOURCE_DIR}" PFQ_OUTPUT="${output}")
target_compile_options(test-support PRIVATE -O2)
target_link_libraries(test-support PUBLIC pfq-pcap-file pfq-proc-table Threads::Threads)

add_executable(lab-traffic lab/traffic.cpp)
target_link_libraries(lab-traffic PRIVATE test-support)
add_executable(fuzz-seeds fuzz/seeds.cpp)
target_link_libraries(fuzz-seeds PRIVATE test-support)
add_custom_target(demo DEPENDS pfq-flows lab-traffic)

find_package(GTest CONFIG)
if(NOT TARGET GTest::gmock)
	return()
endif()
foreach(suite unit vm)
	file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.cpp)
	add_executable(${suite}-tests support/main.cpp support/live.cpp ${sources})
	target_link_libraries(${suite}-tests PRIVATE pcap-pfq pfq-checks pfq-offline pfq-traffic test-support GTest::gmock Boost::json)
endforeach()
target_precompile_headers(unit-tests PRIVATE <boost/json.hpp> <filesystem> <future> <gmock/gmock.h> <random>)
target_precompile_headers(vm-tests REUSE_FROM unit-tests)
add_custom_target(checks DEPENDS installable unit-tests vm-tests pfq-command pfq-reader pfq-balancer pfq-flow-counter pfq-shunt pcap-counter pcap-sender xdp-counter demo fuzz-seeds)
