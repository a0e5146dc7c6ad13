#!/usr/bin/env bash
# bochs.sh MODEL PACKAGES COMMAND...: boots Linux on an emulated processor, runs the command there,
# prints its output and exits with its status. PACKAGES holds the files of a kernel and of busybox.
# Variables named HALFPIXEL_* are passed on.
set -euo pipefail

model=$1 packages=$2 program=$3
shift 3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

make_initrd() {
  local files=$work/files library
  install -D "$(find "$packages" -type f -name busybox -path '*bin/*')" "$files/busybox"
  install "$program" "$files/program"
  for library in $(ldd "$program" | grep -o '/[^ ]*'); do install -D "$library" "$files$library"; done
  {
    echo '#!/busybox sh'
    for name in "${!HALFPIXEL_@}"; do echo "export $name=${!name@Q}"; done
    echo "/program ${*@Q}"
    # The pause lets the serial port send what it holds.
    # shellcheck disable=SC2016
    echo 'echo "exit status $?"; /busybox sleep 1; /busybox poweroff -f'
  } >"$files/init"
  chmod +x "$files/init"
  (cd "$files" && find . | cpio --quiet -o -H newc) >"$work/disc/initrd"
}

make_disc() {
  cp "$packages"/boot/vmlinuz-* "$work/disc/vmlinuz"
  cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 "$work/disc/isolinux"
  # The boot hangs unless the kernel leaves the features under clearcpuid alone.
  cat >"$work/disc/isolinux/isolinux.cfg" <<'TEXT'
default linux
label linux
  kernel /vmlinuz
  append initrd=/initrd console=ttyS0,115200 quiet nokaslr mitigations=off cryptomgr.notests clearcpuid=xsaves,xsavec,pku,fsrm
TEXT
  genisoimage -quiet -o "$work/disc.iso" -b isolinux/isolinux.bin -c isolinux/boot.cat \
    -no-emul-boot -boot-load-size 4 -boot-info-table "$work/disc"
}

boot() {
  cat >settings <<TEXT
megs: 256
cpu: model=$model, ips=100000000
romimage: file=/usr/share/bochs/BIOS-bochs-latest
vgaromimage: file=/usr/share/vgabios/vgabios.bin
ata0-master: type=cdrom, path=disc.iso, status=inserted
boot: cdrom
display_library: term
com1: enabled=1, mode=file, dev=console
clock: sync=none
sound: driver=dummy
panic: action=fatal
log: log
TEXT
  echo continue >debugger
  touch console
  # Bochs needs a terminal, and exits with 1 even when all is well.
  TERM=xterm timeout --foreground 900 script -qec 'bochs -q -f settings -rc debugger' /dev/null \
    </dev/null >screen || true
}

mkdir -p "$work/disc/isolinux"
make_initrd "$@"
make_disc
cd "$work"
boot
tr -d '\r' <console | tee output
status=$(sed -n 's/^exit status //p' output)
if [[ -z $status ]]; then
  echo "bochs.sh: the command did not finish on $model; Bochs ended with:" >&2
  tail -n 20 log screen >&2
fi
exit "${status:-1}"
