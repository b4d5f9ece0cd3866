# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# What "make install" installs. No file names the prefix, so that can be chosen after the build.
include(CMakePackageConfigHelpers)

set(top ${PROJECT_SOURCE_DIR})
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(made ${CMAKE_CURRENT_BINARY_DIR})
set(data ${CMAKE_INSTALL_DATADIR})

function(install_link target folder name)
	file(CREATE_LINK ${target} ${made}/${name} SYMBOLIC)
	install(FILES ${made}/${name} DESTINATION ${folder})
endfunction()

# The libraries
install(TARGETS pfq pcap-pfq)
install(DIRECTORY ${top}/user/lib/include/ ${top}/user/pcap/include/ ${top}/kernel/uapi/ TYPE INCLUDE)
file(RELATIVE_PATH up_from_libdir /${CMAKE_INSTALL_LIBDIR} /)
foreach(file libpfq.pc libpcap-pfq.pc pfq-config.cmake)
	configure_file(${file}.in ${file} @ONLY)
endforeach()
write_basic_package_version_file(pfq-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${made}/libpfq.pc ${made}/libpcap-pfq.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${made}/pfq-config.cmake ${made}/pfq-config-version.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/pfq)

# The tools
set_target_properties(pfq-command PROPERTIES INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})
install(TARGETS pfq-command)
install_link(pfq ${CMAKE_INSTALL_BINDIR} pfq-counters)
install_link(pfq ${CMAKE_INSTALL_BINDIR} pfq-gen)
install(DIRECTORY ${top}/tools/pfq-omatic DESTINATION ${data} USE_SOURCE_PERMISSIONS)
install_link(../${data}/pfq-omatic/pfq-omatic ${CMAKE_INSTALL_BINDIR} pfq-omatic)
install(FILES pfq.bash DESTINATION ${data}/bash-completion/completions RENAME pfq)
install(FILES pfq-omatic.bash DESTINATION ${data}/bash-completion/completions RENAME pfq-omatic)
install(FILES pfq.service pfq-flows@.service pfq-record@.service pfq-tune@.service DESTINATION lib/systemd/system)

# AppArmor and DKMS each look in one place, whatever the prefix.
install(FILES pfq.apparmor DESTINATION /etc/apparmor.d/abstractions RENAME pfq)
configure_file(dkms.conf.in dkms.conf @ONLY)
install(DIRECTORY ${top}/kernel/ DESTINATION /usr/src/pfq-${PROJECT_VERSION})
install(FILES ${made}/dkms.conf dkms.mk DESTINATION /usr/src/pfq-${PROJECT_VERSION})
install(PROGRAMS ${top}/scripts/add-btf post-build DESTINATION /usr/src/pfq-${PROJECT_VERSION})

# The manual
file(GLOB pages CONFIGURE_DEPENDS man/*.scd)
add_custom_command(OUTPUT manual.made
	COMMAND ${here}/make-manual $<TARGET_FILE:pfq-command> ${made}/man
	COMMAND ${CMAKE_COMMAND} -E touch manual.made
	DEPENDS pfq-command make-manual ${top}/tools/pfq-omatic/pfq-omatic ${pages})
add_custom_target(installable DEPENDS pfq manual.made)
install(DIRECTORY ${made}/man/ TYPE MAN)
install(DIRECTORY ${top}/docs ${top}/examples TYPE DOC)
install(FILES ${top}/CHANGELOG.md TYPE DOC)
install(FILES ${top}/README.md TYPE DOC)
