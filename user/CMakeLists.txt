# SPDX-License-Identifier: GPL-2.0-only OR MIT

set(kernel ${PROJECT_SOURCE_DIR}/kernel)

add_library(pfq-headers INTERFACE)
target_include_directories(pfq-headers INTERFACE
	"$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/lib/include;${kernel}/uapi>")

# libpfq and the module's own parser and interpreter. The command and the tests link all of it; the shared
# library exports only the public calls.
file(GLOB_RECURSE language CONFIGURE_DEPENDS ${kernel}/lang/*.c)
add_library(pfq-internal STATIC
	${language}
	engine/flat_frame.c
	lib/compiler/anchor.c
	lib/compiler/compile.c
	lib/compiler/data.c
	lib/compiler/definitions.c
	lib/compiler/devices.c
	lib/compiler/expression.c
	lib/compiler/networks.c
	lib/compiler/plugins.c
	lib/compiler/generate.c
	lib/compiler/lex.c
	lib/compiler/maps.c
	lib/compiler/names.c
	lib/compiler/parse.c
	lib/compiler/reject.c
	lib/compiler/sets.c
	lib/compiler/tree.c
	lib/device.c
	lib/distinct.c
	lib/error.c
	lib/exported_inlines.c
	lib/filter.c
	lib/group.c
	lib/lists/list.c
	lib/lists/names.c
	lib/lists/networks.c
	lib/lists/text.c
	lib/map.c
	lib/path.c
	lib/read.c
	lib/send.c
	lib/set.c
	lib/socket.c
	lib/source.c
	lib/spare_memory.c
	lib/spread.c
	lib/stamping.c
	lib/text_file.c
	lib/worker.c
	lib/xdp.c)
target_compile_definitions(pfq-internal PRIVATE PFQ_VERSION="${PROJECT_VERSION}")
target_compile_options(pfq-internal PUBLIC "SHELL:-iquote ${kernel}" "SHELL:-iquote ${CMAKE_CURRENT_SOURCE_DIR}")
# As in the module, C code may read an object through any type.
target_compile_options(pfq-internal PUBLIC $<$<COMPILE_LANGUAGE:C>:-fno-strict-aliasing -fno-semantic-interposition>)
# As in kernel/Kbuild, so that the native benchmarks time the module's branches.
target_compile_options(pfq-internal PUBLIC
	$<$<COMPILE_LANG_AND_ID:C,GNU>:-fno-if-conversion --param=logical-op-non-short-circuit=0>)
target_include_directories(pfq-internal PUBLIC lib/idioms)
target_link_libraries(pfq-internal PUBLIC pfq-headers PkgConfig::pcap PkgConfig::bpf)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/lib/libpfq.map)
add_library(pfq SHARED $<TARGET_OBJECTS:pfq-internal>)
target_link_libraries(pfq PUBLIC $<BUILD_INTERFACE:pfq-headers> PRIVATE PkgConfig::pcap PkgConfig::bpf)
target_link_options(pfq PRIVATE LINKER:--no-undefined,--gc-sections,--version-script=${exports})
set_target_properties(pfq PROPERTIES SOVERSION 1 LINK_DEPENDS ${exports})

# The rest of the module's engine, down to the records in a queue.
add_library(pfq-offline STATIC ${kernel}/core/indir.c ${kernel}/engine/deliver.c ${kernel}/engine/engine.c
	engine/offline_engine.cpp engine/offline_group.cpp engine/offline_map.cpp engine/offline_set.cpp)
target_link_libraries(pfq-offline PUBLIC pfq-internal)

add_subdirectory(pcap)

option(PFQ_PYTHON "Build the extension of the Python package, as pip does" OFF)
if(PFQ_PYTHON)
	add_subdirectory(python)
endif()
