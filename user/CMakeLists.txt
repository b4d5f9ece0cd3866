# SPDX-License-Identifier: GPL-2.0-only OR MIT

set(kernel ${PROJECT_SOURCE_DIR}/kernel)

add_library(pfq-headers INTERFACE)
target_include_directories(pfq-headers INTERFACE lib/include ${kernel}/uapi)

# The module's own engine and libpfq's compiler, for the library, the command and the tests.
add_library(pfq-lang STATIC
	${kernel}/lang/bpf.c
	${kernel}/lang/fragments.c
	${kernel}/lang/frame.c
	${kernel}/lang/parse.c
	${kernel}/lang/roster.c
	${kernel}/lang/run.c
	${kernel}/lang/table.c
	${kernel}/lang/verify.c
	engine/flat_frame.c
	lib/compiler/compile.c
	lib/compiler/definitions.c
	lib/compiler/generate.c
	lib/compiler/lex.c
	lib/compiler/names.c
	lib/compiler/parse.c
	lib/compiler/reject.c
	lib/compiler/tree.c
	lib/error.c)
target_include_directories(pfq-lang PUBLIC lib/idioms)
target_compile_options(pfq-lang PUBLIC "SHELL:-iquote ${kernel}" "SHELL:-iquote ${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(pfq-lang PUBLIC pfq-headers)

add_library(pfq SHARED lib/exported_inlines.c lib/group.c lib/read.c lib/socket.c lib/source.c)
target_compile_definitions(pfq PRIVATE PFQ_VERSION="${PROJECT_VERSION}")
target_link_libraries(pfq PUBLIC pfq-headers PRIVATE pfq-lang)
target_link_options(pfq PRIVATE LINKER:--no-undefined
	LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/lib/libpfq.map)
set_target_properties(pfq PROPERTIES SOVERSION 1 LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/lib/libpfq.map)
