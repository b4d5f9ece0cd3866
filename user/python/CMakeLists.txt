# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# The extension of the Python package. It contains libpfq, the engine and the reader of capture files.
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)

Python_add_library(pfq-python MODULE WITH_SOABI
	native/batch.cpp native/convert.cpp native/files.cpp native/module.cpp native/socket.cpp native/source.cpp)
target_link_libraries(pfq-python PRIVATE pfq-offline pfq-pcap-file)
target_link_options(pfq-python PRIVATE LINKER:--exclude-libs,ALL,--gc-sections)
set_target_properties(pfq-python PROPERTIES
	OUTPUT_NAME _native CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
install(TARGETS pfq-python DESTINATION pfq COMPONENT python EXCLUDE_FROM_ALL)
