# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
#   make [KERNEL=RELEASE]    the module, the libraries and the tools, under build/
#   make drivers             Intel and virtio drivers, rebuilt by pfq-omatic
#   make plugin              the example plug-in
#   make install, uninstall  [PREFIX=/usr/local] [DESTDIR=FOLDER]
#   make deb                 Debian packages, in build/deb
#   make rpm                 RPM packages, in build/rpm
#   make demo [PCAP=FILE]    steered capture, shown in a VM
#   make test                unit tests, the protocol's checks, a short fuzz, then the VM tests, with a smoke set on older kernels
#   make test-stress         life-cycle changes under traffic, a short soak and a short ABI fuzz
#   make test-applications   tshark, Scapy, ngrep, softflowd and pmacctd, alone and on PFQ; OpenSSL's hellos; IPFIX collectors
#   make test-python         the Python package, installed from a wheel and from git, natively and in the VM
#   make test-drivers        mlx5, ice, bnxt, ena and vmxnet3, rebuilt and then loaded in the VM
#   make test-debug          the VM tests on a kernel with KASAN, UBSAN, lockdep and kmemleak
#   make test-soak           on that kernel, 20 minutes each of the ABI fuzzer and the soak
#   make test-release        the last release's programs, files, flags and examples, on this tree
#   make test-packages       those packages, in a clean Debian system in the VM
#   make test-rpm            the RPMs under rpmlint and beside the debs; pfq-omatic on a source RPM
#   make test-debian13       'make demo', 'make test' and 'make deb' in a root of Debian 13, and its DKMS
#   make test-newest         the VM tests on the newest kernel of Debian's later suites
#   make test-oldest         the smoke set on Linux 5.10, from Debian 11
#   make test-arm64          a cross-build
#   make test-in-tree        the module built into a kernel through Kconfig
#   make bench               instructions per packet, beside libpcap and AF_XDP; a missed target fails
#   make bench IFACE=A PEER=B   CPU time and highest rate with no loss on a real NIC, cabled to port B
#   make bench-record [DIR=FOLDER]   recording and extraction on that disk, beside dd and tcpdump
#   make bench-python        instructions per packet in Python, beside C and the bindings of libpcap
#   make chart               docs/cost.svg, from the last whole benchmark
#   make profile ONLY=CELLS  those cells of the benchmark, by function
#   make lint                the linters
#   make kernels             download the distribution's kernels into a cache

PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
DRIVERS ?= ixgbe i40e igb igbvf e1000e virtio_net

# Expanded late: on a new machine there is no kernel until one has been fetched.
KERNEL ?= $(shell scripts/kernels default)
GUEST = $(if $(filter file,$(origin KERNEL)),$(shell scripts/kernels list | tail -n 1),$(KERNEL))
GUESTS = $(if $(filter file,$(origin KERNEL)),$(shell scripts/kernels list),$(KERNEL))

# Unless KERNEL is given, the older kernels get only these: each receive path, and what compat/ stands in for.
SMOKE := Veth/Path.*:RebuiltIgb/Path.*:XdpIgb/Path.*:XdpWithoutBtf.*:Buffers/PagePool.*:Bond.*:Groups.*:Host.*:HugePages.*
SMOKE := $(SMOKE):Lang.*:LifeCycle.*:MapMemory.*:Module.*:Queue.*:Transmit.*:Forward.*:Sets.ChangesUnder*:State.AFlow*

# Too slow for 'make test'. Faults need the debug kernel.
STRESS = Stress*:Soak.*:AbiFuzzer.*
APPLICATIONS = Applications.*:Collectors.*:PcapPrograms.TwoTsharks*:ServerNames.*
NOT_BY_DEFAULT = $(STRESS):$(APPLICATIONS):Faults.*

MODULE_DIR = $(CURDIR)/build/kernel/$(KERNEL)
SUBMAKE = $(MAKE) --no-print-directory
WITH_ITS_TOOLS = scripts/kernels run $(KERNEL)
OMATIC = $(WITH_ITS_TOOLS) tools/pfq-omatic/pfq-omatic --kernel $(KERNEL) --kbuild $$(scripts/kernels build $(KERNEL)) \
	--module-dir $(MODULE_DIR) --work build/omatic/$(KERNEL) --driver

.PHONY: installable install uninstall deb test-stress test-applications test-drivers test-debug test-soak test-release test-packages test-newest test-arm64 test-in-tree
.PHONY: all user module plugin plugin-for-tests drivers kernels debug-kernel lab demo readable-pcap test test-unit test-protocol fuzz test-vm bench bench-record chart profile profiler lint linters clean
.PHONY: test-python bench-python
.NOTPARALLEL:

all: user module

# CMake runs every time, since an earlier run may have lacked packages that are installed now.
user:
	@cmake -S . -B build/cmake -G Ninja --log-level=WARNING $(CMAKE_FLAGS) >/dev/null
	@cmake --build build/cmake -j $(JOBS) --target $(or $(TARGETS),all)

# $(call kbuild,SOURCE,FOLDER). Kbuild writes beside the sources, so it gets a folder of links.
define kbuild
@mkdir -p $2 && find $2 -xtype l -delete && cp -rsf $(CURDIR)/$1/. $2
@$(WITH_ITS_TOOLS) $(SUBMAKE) -j $(JOBS) -C $$(scripts/kernels build $(KERNEL)) M=$2 PFQ_DIR=$(MODULE_DIR) $(KBUILD_FLAGS) modules
endef

module:
	@test -n "$(KERNEL)" || { echo "No kernel headers: install them, or run 'make kernels'." >&2; exit 1; }
	@scripts/kernels build $(KERNEL) >/dev/null
	$(call kbuild,kernel,$(MODULE_DIR))
	@$(WITH_ITS_TOOLS) scripts/add-btf $(MODULE_DIR)/pfq.ko $$(scripts/kernels build $(KERNEL)) $$(scripts/kernels root $(KERNEL))

module: KBUILD_FLAGS += $(if $(filter %-debug,$(KERNEL)),KCFLAGS=-include$(CURDIR)/tests/lab/fail_percpu.h)

plugin: module
	$(call kbuild,examples/plugin,$(CURDIR)/build/plugin/$(KERNEL))

plugin-for-tests: module
	$(call kbuild,tests/vm/plugin,$(CURDIR)/build/tests/$(KERNEL)/plugin)

drivers: module $(DRIVERS:%=driver-%)

driver-%:
	@$(OMATIC) --linux-source $$(scripts/kernels source $(KERNEL)) --output build/drivers/$(KERNEL) $*

installable:
	@scripts/deps build manual
	@$(SUBMAKE) user TARGETS=installable

install uninstall: installable
	@DESTDIR="$(DESTDIR)" packaging/install $@ "$(PREFIX)"

deb:
	@scripts/deps build manual deb
	@packaging/make-deb

.PHONY: rpm test-rpm test-debian13
rpm:
	@scripts/deps build manual rpm
	@packaging/make-rpm

# Old package lists name kernels that the mirrors have dropped.
kernels:
	@scripts/kernels fetch || { scripts/deps refresh && scripts/kernels fetch; }

lab:
	@scripts/deps build vm
	@$(SUBMAKE) kernels

demo: readable-pcap lab
	@$(SUBMAKE) user drivers KERNEL=$(GUEST) DRIVERS=igb TARGETS=demo
	@tests/lab/boot --kernel $(GUEST) tests/lab/demo $(if $(PCAP),"$$(realpath -- "$$PCAP")")

readable-pcap:
	@test -z "$$PCAP" || test -r "$$PCAP" || { echo "Cannot read $$PCAP." >&2; exit 1; }

test: test-unit test-protocol fuzz test-vm

test-protocol:
	@scripts/deps build test
	@tests/protocol/run

fuzz: lab
	@scripts/deps test
	@$(SUBMAKE) user TARGETS='pfq-command fuzz-seeds'
	@tests/fuzz/run $(or $(SECONDS_EACH),10)

test-unit: lab
	@scripts/deps test manual
	@$(SUBMAKE) user TARGETS=checks
	@build/tests/unit-tests $(if $(ONLY),--gtest_filter="$$ONLY")

test-vm: lab
	@scripts/deps test manual
	@scripts/guest-tools fetch
	@$(SUBMAKE) user TARGETS=checks
	@set -e; for kernel in $(GUESTS); do \
		if [ $$kernel = $(GUEST) ]; then filter='-$(NOT_BY_DEFAULT)' drivers='$(DRIVERS)'; else filter='$(SMOKE)' drivers=igb; fi; \
		[ -z "$$ONLY" ] || drivers='$(DRIVERS)'; \
		$(SUBMAKE) drivers plugin plugin-for-tests driver-tests/vm/testnic KERNEL=$$kernel DRIVERS="$$drivers"; \
		tests/lab/boot --kernel $$kernel --checks build/tests/vm-tests --gtest_filter="$${ONLY:-$$filter}"; \
	done

test-stress:
	@$(SUBMAKE) test-vm ONLY='$(STRESS)'

test-applications: lab
	@scripts/deps applications
	@scripts/guest-tools fetch-applications
	@$(SUBMAKE) test-vm KERNEL=$(GUEST) ONLY="$${ONLY:-$(APPLICATIONS)}"

test-python: lab
	@scripts/deps python
	@$(SUBMAKE) user module KERNEL=$(GUEST) TARGETS=lab-traffic
	@tests/python/run $(GUEST) "$$ONLY"

test-drivers: DRIVERS = mlx5_core ice bnxt_en ena vmxnet3
test-drivers: lab
	@$(SUBMAKE) drivers KERNEL=$(GUEST) DRIVERS='$(DRIVERS)'
	@tests/lab/boot --kernel $(GUEST) --checks tests/ports/drivers $(DRIVERS)

# Faults get a boot of their own. One that hits kmemleak makes it print under its lock, and if a
# CPU is unplugged later, lockdep reports that and stops.
test-debug: debug-kernel
	@$(SUBMAKE) test-vm KERNEL=$$(scripts/debug-kernel) NOT_BY_DEFAULT='Faults.*:$(APPLICATIONS)'
	@$(if $(ONLY),,$(SUBMAKE) test-vm KERNEL=$$(scripts/debug-kernel) ONLY='Faults.*')

test-soak: debug-kernel
	@$(SUBMAKE) test-vm KERNEL=$$(scripts/debug-kernel) ONLY='AbiFuzzer.*:Soak.*' PFQ_SECONDS=$(or $(SECONDS_EACH),1200)

debug-kernel: lab
	@scripts/deps debug
	@scripts/debug-kernel >/dev/null

test-release: lab
	@scripts/deps test manual
	@$(SUBMAKE) user plugin driver-igb KERNEL=$(GUEST) TARGETS='checks long-trace'
	@tests/release/run $(GUEST)

test-packages: lab
	@scripts/deps packages
	@tests/packages/run

test-rpm: lab deb rpm
	@scripts/deps packages
	@$(SUBMAKE) drivers KERNEL=$(GUEST) DRIVERS=igbvf
	@tests/packages/rpm $(GUEST)

test-debian13:
	@scripts/deps packages
	@tests/packages/debian13 $(STEPS)

test-newest: lab
	@scripts/deps ports
	@$(SUBMAKE) module KERNEL=$$(scripts/kernels newest) KBUILD_FLAGS='W=1 KCFLAGS=-Werror'
	@$(SUBMAKE) test-vm KERNEL=$$(scripts/kernels newest)

.PHONY: test-oldest
test-oldest: lab
	@scripts/deps ports
	@$(SUBMAKE) module KERNEL=$$(scripts/kernels oldest) KBUILD_FLAGS='W=1 KCFLAGS=-Werror'
	@$(SUBMAKE) test-vm KERNEL=$$(scripts/kernels oldest) DRIVERS=igb ONLY="$${ONLY:-$(SMOKE)}"

test-arm64 test-in-tree: lab
	@scripts/deps ports
	@tests/ports/$(@:test-%=%)

driver-tests/vm/testnic:
	@$(OMATIC) --output build/tests/$(KERNEL) tests/vm/testnic

profile: BENCH_FLAGS = --profile
profile: profiler bench

profiler:
	@scripts/deps profile

ifneq ($(IFACE)$(PEER),)
bench:
	@scripts/deps build bench
	@$(SUBMAKE) user TARGETS=bench
	@tests/bench/hardware "$$IFACE" "$$PEER" $(if $(RATE),"$$RATE")
else
bench: SHELL = bash -o pipefail
bench: lab
	@scripts/guest-tools fetch-applications
	@$(SUBMAKE) user drivers driver-tests/vm/testnic KERNEL=$(GUEST) DRIVERS='igb e1000e' TARGETS=bench
	@build/tests/bench-traces build/traces
	@status=0; $(if $(ONLY),,tests/bench/native | tee build/bench-native.txt || status=1;) \
		tests/lab/boot --kernel $(GUEST) --count-instructions tests/bench/run $(BENCH_FLAGS) \
		$(if $(ONLY),"$$ONLY",| tee build/bench.txt) && exit $$status
endif

bench-python: lab
	@scripts/deps python
	@$(SUBMAKE) user module KERNEL=$(GUEST) TARGETS=pfq-counter
	@tests/python/bench $(GUEST)

bench-record: lab
	@$(SUBMAKE) user TARGETS='pfq-command long-trace'
	@tests/bench/record "$${DIR:-build}"

chart:
	@scripts/deps chart
	@tests/bench/chart <build/bench.txt >build/cost.svg && cp build/cost.svg docs

lint: linters
	@scripts/lint

# All that scripts/lint needs, so that it downloads nothing itself.
linters: lab
	@scripts/deps lint test python
	@test -x build/linters/bin/pip || /usr/bin/python3 -m venv build/linters
	@build/linters/bin/pip install --quiet --requirement user/python/linters.txt
	@scripts/kernels source $$(scripts/kernels list | tail -n 1) >/dev/null
	@$(SUBMAKE) user

clean:
	rm -rf build
