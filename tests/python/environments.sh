# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Fresh virtual environments outside the checkout, in $WORK, which the guest can see too.

readonly PYTHON=${PYTHON:-/usr/bin/python3} WHEELS=build/python
WORK=$(mktemp -d)
readonly WORK
trap 'rm -rf "$WORK"' EXIT

# install_into NAME PIP-ARGUMENT...
install_into() {
	[ -d "$WORK/$1" ] || "$PYTHON" -m venv "$WORK/$1"
	"$WORK/$1/bin/pip" install --quiet "${@:2}"
}

# install_wheel PIP-ARGUMENT...: builds the wheel, and installs it with those into $WORK/wheel.
install_wheel() {
	echo "python: building a wheel in $WHEELS, and installing it"
	"$PYTHON" -m venv "$WORK/wheel"
	rm -f "$WHEELS"/*.whl
	"$WORK/wheel/bin/pip" wheel --quiet --no-deps --wheel-dir "$WHEELS" ./user/python
	install_into wheel "$WHEELS"/*.whl "$@"
}
