# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# packaging/make-rpm puts the version in. The packages are divided as those in debian/control are.
Name:           pfq
Version:        @VERSION@
Release:        1%{?dist}
Summary:        Packet capture and steering for fast links
License:        GPL-2.0-only OR MIT
Source0:        pfq-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

BuildRequires:  cmake >= 3.22, gcc-c++, help2man, ninja-build, scdoc
BuildRequires:  boost-devel >= 1.75
BuildRequires:  pkgconfig(libbpf), pkgconfig(libnl-genl-3.0), pkgconfig(libnl-route-3.0), pkgconfig(libosip2)
BuildRequires:  pkgconfig(libpcap), pkgconfig(libsystemd), pkgconfig(liburing), pkgconfig(libzstd)
BuildRequires:  pkgconfig(ncursesw), pkgconfig(nettle), pkgconfig(tomlplusplus), pkgconfig(zlib)
Requires:       libpcap-pfq%{?_isa} = %{version}-%{release}
Requires:       procps-ng
Recommends:     pfq-dkms

%global about PFQ takes packets from ordinary NIC drivers, runs a small functional program\
on each, and steers them to application threads, devices or the host stack.

%description
%{about}

This package has the pfq command, its systemd units and the manual.

%package dkms
Summary:        Kernel module of PFQ
BuildArch:      noarch
Requires:       binutils, cpio, dkms, dwarves, iproute, openssl, xz, zstd

%description dkms
%{about}

This package has the module's source, which DKMS builds for each kernel, and
pfq-omatic, which rebuilds NIC drivers to hand their packets straight to it.

%package -n libpfq
Summary:        Library for programs that use PFQ
Suggests:       pfq-dkms

%description -n libpfq
%{about}

This package has the library for C and C++ programs.

%package -n libpcap-pfq
Summary:        Layer that puts libpcap programs on PFQ
Suggests:       pfq-dkms

%description -n libpcap-pfq
%{about}

This package has the library that puts unmodified libpcap programs on PFQ.

%package -n libpfq-devel
Summary:        Development files of PFQ
Requires:       libpfq%{?_isa} = %{version}-%{release}
Requires:       libpcap-pfq%{?_isa} = %{version}-%{release}

%description -n libpfq-devel
%{about}

This package has the headers, the pkg-config and CMake files and the man pages
of the libraries.

%prep
%autosetup

%build
%set_build_flags
cmake -S . -B build/cmake -G Ninja -DCMAKE_INSTALL_PREFIX=%{_prefix} -DCMAKE_INSTALL_LIBDIR=%{_lib} \
    -DCMAKE_SKIP_INSTALL_RPATH=ON -DCMAKE_INSTALL_SO_NO_EXE=OFF
cmake --build build/cmake %{?_smp_mflags} --target installable

%install
DESTDIR=%{buildroot} cmake --install build/cmake
install -d %{buildroot}%{_sysconfdir}/pfq

%check
# The other tests need a VM.
build/bin/pfq lang check 'inner steer_flow'

%preun
if [ "$1" = 0 ]; then
    systemctl stop pfq.service 'pfq-flows@*' 'pfq-record@*' 'pfq-tune@*' 2>/dev/null || :
    systemctl disable pfq.service pfq-flows@.service pfq-record@.service pfq-tune@.service 2>/dev/null || :
fi

%posttrans dkms
# This runs after an upgrade has removed the old module, which may have had the same version.
dkms add pfq/%{version} || :
for build in /lib/modules/*/build; do
    [ ! -e "$build/Makefile" ] || dkms install pfq/%{version} -k "$(basename "${build%%/build}")" || :
done
%{_datadir}/pfq-omatic/catch-up || :

%preun dkms
# A rebuilt driver cannot load without the module. Those that are loaded stay until a reboot.
[ "$1" != 0 ] || pfq-omatic --restore --no-reload || exit
dkms remove pfq/%{version} --all || :

%post -n libpfq -p /sbin/ldconfig
%postun -n libpfq -p /sbin/ldconfig
%post -n libpcap-pfq -p /sbin/ldconfig
%postun -n libpcap-pfq -p /sbin/ldconfig

%files
%license LICENSE LICENSES/*
%{_bindir}/pfq
%{_bindir}/pfq-counters
%{_bindir}/pfq-gen
%{_datadir}/bash-completion/completions/pfq
%doc %{_datadir}/doc/pfq
%{_mandir}/man1/pfq.1*
%{_mandir}/man1/pfq-[!o]*
%{_mandir}/man5/*
%{_prefix}/lib/systemd/system/pfq*.service
%dir %{_sysconfdir}/pfq
%config(noreplace) %{_sysconfdir}/apparmor.d/abstractions/pfq

%files dkms
%license LICENSE LICENSES/*
%{_bindir}/pfq-omatic
%{_datadir}/bash-completion/completions/pfq-omatic
%{_datadir}/pfq-omatic
%{_mandir}/man1/pfq-omatic.1*
%{_usrsrc}/pfq-%{version}

%files -n libpfq
%license LICENSE LICENSES/*
%{_libdir}/libpfq.so.1

%files -n libpcap-pfq
%license LICENSE LICENSES/*
%{_libdir}/libpcap-pfq.so.1

%files -n libpfq-devel
%{_includedir}/linux/pfq*
%{_includedir}/pfq
%{_libdir}/*.so
%{_libdir}/cmake/pfq
%{_libdir}/pkgconfig/*.pc
%{_mandir}/man3/*

%changelog
* Sat Dec 26 2026 The PFQ authors <pfq@example.org> - 0.1.0-1
- First release.
