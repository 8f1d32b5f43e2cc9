#!/usr/bin/env bash
# Install or upgrade a trap on a Jetson or a Raspberry Pi: sudo systemd/install.sh
# With DESTDIR set, it only lays the files out under that folder.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=${DESTDIR:-}
python=${PYTHON:-/usr/bin/python3}
venv=$root/opt/trapline
config=$root/etc/trapline/trap.toml
umask 022
# The trap's user cannot see what root has installed for itself.
export PYTHONNOUSERSITE=1

fail() { echo "install.sh: $*" >&2; exit 2; }
[ -n "$root" ] || [ "$(id -u)" = 0 ] || fail "run this with sudo"
"$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
    fail "Python 3.10 or later is needed: JetPack 6.1 or Raspberry Pi OS 12 has it"

source=usb extra='' packages=(python3-venv python3-numpy) pins=()
if [ -e "$root/etc/nv_tegra_release" ]; then
    source=csi extra='[jetson]'
    packages+=(gstreamer1.0-tools)
    "$python" -c 'import tensorrt' 2>/dev/null ||
        fail "TensorRT is missing; run: sudo apt install nvidia-jetpack"
elif grep -qs 'Raspberry Pi' "$root/proc/device-tree/model"; then
    source=picamera2
    packages+=(python3-picamera2)
fi
if [ -z "$root" ]; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}"
    if systemctl is-active --quiet trapline; then
        # Whatever fails below, the trap goes on: pip removes nothing until it has all it needs.
        trap 'systemctl start trapline' EXIT
        systemctl stop trapline
    fi
fi

# Prints the version of the OpenCV that a Python sees, and fails unless the trap can use it.
usable_opencv() {
    local version
    version=$("$1" -c 'import cv2; print(cv2.__version__.split("-")[0])' 2>/dev/null) &&
        printf '4.8\n%s\n' "$version" | sort -CV && echo "$version"
}

"$python" -m venv --system-site-packages "$venv"
# System packages that were built for NumPy 1 do not run on NumPy 2. The other way round, they do.
if [[ $("$python" -c 'import numpy; print(numpy.__version__)' 2>/dev/null) == 1.* ]]; then
    pins+=('numpy<2')
fi
# PyPI's OpenCV has no GStreamer, and would hide the system's. So tell pip that it is there.
if opencv=$(usable_opencv "$python"); then
    site=$("$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
    record=$site/opencv_python_headless-$opencv.dist-info
    mkdir -p "$record"
    printf 'Metadata-Version: 2.1\nName: opencv-python-headless\nVersion: %s\n' "$opencv" >"$record/METADATA"
fi
"$venv/bin/python" -m pip install --quiet "$(dirname "$here")$extra" "${pins[@]}"
# On a Jetson pip brings no OpenCV. Only now is the NumPy there that the system's will run on.
[ "$source" != csi ] || usable_opencv "$venv/bin/python" >/dev/null ||
    fail "OpenCV 4.8 or later is missing; run: sudo apt install nvidia-jetpack"

install -D -m 644 "$here/trapline.service" "$root/etc/systemd/system/trapline.service"
install -D -m 644 "$here/trapline.sysusers" "$root/etc/sysusers.d/trapline.conf"
install -D -m 755 "$here/trapline" "$root/usr/local/bin/trapline"
if [ ! -e "$config" ]; then
    # It may come to hold a camera's password.
    install -D -m 640 "$here/trap.toml" "$config"
    sed -i "s/^source = .*/source = \"$source\"/" "$config"
fi
if ! grep -Eq '^[[:space:]]*(\[[[:space:]]*web[[:space:]]*\]|web[[:space:]]*[.=])' "$config"; then
    echo "The page is for this machine only. To open it to the network, add to $config:"
    printf '  [web]\n  listen = "0.0.0.0:8750"\n'
fi
[ -z "$root" ] || exit 0

systemd-sysusers /etc/sysusers.d/trapline.conf
chgrp -R trapline /etc/trapline
install -d -o trapline -g trapline /var/lib/trapline
systemctl daemon-reload
# Before the service starts, so that the two do not want the camera at once.
/usr/local/bin/trapline check || true
# Also before it, so that the two do not each make a token.
/usr/local/bin/trapline page || true
systemctl enable --now trapline
echo "Installed, and counting. Alerts to a phone and a broker are optional settings in $config."
echo "After a change there: sudo trapline check && sudo systemctl restart trapline"
