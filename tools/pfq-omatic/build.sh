# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Builds a copy of a driver's source with the symbols of redirect.h renamed.

# link_surroundings ROOT FOLDER: a driver may include its neighbours' headers, as mlx5 does mlxfw's.
link_surroundings() {
	local folder=$2

	while [ "$folder" != drivers/net ]; do
		find "$tree/${folder%/*}/" -mindepth 1 -maxdepth 1 ! -name "${folder##*/}" -exec ln -sfn -t "$1/${folder%/*}" {} +
		folder=${folder%/*}
	done
}

# write_kbuild ROOT OBJECT. Some drivers name their own headers by a path from the kernel's top
# folder: in their flags, or as ../../drivers/net/... for their tracepoints.
write_kbuild() {
	cat <<END
include \$(src)/Makefile
obj-y :=
obj-m := $2
ccflags-y := \$(subst \$(srctree)/drivers/net,$1/drivers/net,\$(subst \$(srctree)/\$(src),\$(src),\$(ccflags-y)))
ccflags-y += -idirafter $1/drivers/net
END
}

# Its whole folder comes along, for the headers, but only the one module is built.
stage_in_tree() {
	local root=$work/$driver makefile folder

	[[ $driver =~ ^[A-Za-z0-9_-]+$ ]] || die "there is no folder '$driver'"
	unpack_linux
	makefile=$(grep -rlE --include=Makefile "^obj-.*=.*\b${driver//[-_]/[-_]}\.o\b" "$tree/drivers/net" | sed -n 1p) ||
		die "the kernel has no network driver '$driver'; 'ethtool -i DEVICE' names a device's driver"
	folder=$(dirname "${makefile#"$tree/"}")
	stage=$root/$folder
	mkdir -p "$stage"
	if [ "$folder" = drivers/net ]; then
		find "$tree/$folder" -maxdepth 1 -type f -exec cp -pu -t "$stage" {} +
	else
		cp -rpu "$tree/$folder/." "$stage"
	fi
	link_surroundings "$root" "$folder"
	write_kbuild "$root" "$(grep -ohE "\b${driver//[-_]/[-_]}\.o\b" "$makefile" | sed -n 1p)" >"$stage/Kbuild"
	build=(make -C "$kbuild" M="$stage" modules)
}

# A vendor's Makefile may have steps of its own before it calls kbuild. If so it is
# run as its README would, and told of the kernel by every name in common use.
stage_vendor() {
	local name

	name=$(basename "$(realpath "$driver")")
	stage=$work/${name//[^A-Za-z0-9_.-]/_}
	mkdir -p "$stage"
	cp -rpuL "$driver/." "$stage"
	chmod -R u+w "$stage"
	[ -e "$stage/Makefile" ] || [ -e "$stage/Kbuild" ] || stage=$stage/src
	if grep -qsE '^[^#]*(\$[({]MAKE[)}]|make).* -C|call +kernelbuild' "$stage/Makefile"; then
		build=(make -C "$stage" {KSRC,KOBJ,KDIR,KERNELDIR,KERNEL_DIR,KERNEL_SRC}"=$kbuild"
			{BUILD_KERNEL,KVER,KVERSION}"=$kernel")
	elif [ -e "$stage/Makefile" ] || [ -e "$stage/Kbuild" ]; then
		build=(make -C "$kbuild" M="$stage" modules)
	else
		die "'$driver' has no Makefile or Kbuild, nor has its src folder; name the folder that has"
	fi
}

compile() {
	local log=$stage/pfq-omatic.log

	say "building $driver for Linux $kernel"
	cmp -s "$HERE/redirect.h" "$work/redirect.h" || cp "$HERE/redirect.h" "$work"
	cp "$module_dir/Module.symvers" "$work/pfq.symvers"
	if ! (cd "$stage" && MAKEFLAGS='' KCFLAGS="${KCFLAGS:-} -include $work/redirect.h" \
		KBUILD_EXTRA_SYMBOLS="${KBUILD_EXTRA_SYMBOLS:-} $work/pfq.symvers" \
		"${build[@]}" -j "$(nproc)") >"$log" 2>&1; then
		tail -n 30 "$log" >&2
		die "$driver does not build for Linux $kernel; check that its source is meant for that kernel"
	fi
	grep 'warning:' "$log" >&2 || true
}

# calls_in MODULE PART
calls_in() {
	nm -u "$1" | awk -v part="$2" '
		NR == FNR { if ($1 == "#pragma" && $6 == part) original[$4] = $3; next }
		$2 in original { printf " %s", original[$2] }' "$HERE/redirect.h" -
}

report() {
	local part calls

	echo "$2"
	for part in receive classify allocate free poll; do
		calls=$(calls_in "$1" $part)
		printf '  %-9s%s\n' "$part:" "${calls:- none}"
	done
	calls=$(nm -u "$1" | awk '$2 ~ /^(__)?netif_rx$|^gro_cells_receive$/ { printf " %s", $2 }')
	[ -z "$calls" ] || echo "  left to the tap path:$calls"
}

# Sets $main to the name of the module that receives.
deliver() {
	local module

	main=''
	mkdir -p "$output"
	while IFS= read -r -d '' module; do
		[ -z "$(calls_in "$module" receive)" ] || [[ $(calls_in "$module" poll) != *napi_add* ]] ||
			main=$(basename "$module" .ko)
	done < <(find "$stage" -name '*.ko' -print0)
	[ -n "$main" ] ||
		die "$driver does not receive through NAPI, so a rebuild gains nothing; PFQ captures from the stock driver on the tap path"

	while IFS= read -r -d '' module; do
		cp "$module" "$output"
		report "$module" "$output/$(basename "$module")"
	done < <(find "$stage" -name '*.ko' -print0)
}

build_driver() {
	[ -e "$kbuild/Makefile" ] ||
		die "$kbuild has no kernel headers; install linux-headers-$kernel or kernel-devel-$kernel, or give --kbuild"
	[ -e "$module_dir/Module.symvers" ] ||
		die "the pfq module has not been built for Linux $kernel; see 'dkms status', run 'make KERNEL=$kernel', or give --module-dir"
	if [ -d "$driver" ]; then stage_vendor; else stage_in_tree; fi
	compile
	deliver
}
