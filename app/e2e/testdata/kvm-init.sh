#!/busybox sh
# shellcheck shell=sh
# The first process of an emulated machine whose processor has AMD's virtualization.
# It borrows the real machine's programs, and proves the change in /job with KVM.
set -eu
for module in /modules/*; do /busybox insmod "$module"; done

# Oracles are caged with pivot_root, which an initramfs does not allow.
/busybox mkdir /host
/busybox mount -t tmpfs -o size=80% host /host
cd /host
/busybox mkdir -p usr etc job dev proc sys run root tmp var/tmp
for top in bin sbin lib lib64; do /busybox ln -s "usr/$top" "$top"; done
for share in usr etc job; do /busybox mount -t 9p -o version=9p2000.L,msize=262144,cache=loose "$share" "$share"; done
/busybox mount -t devtmpfs dev dev
/busybox mount -t proc proc proc
/busybox mount -t sysfs sys sys
/busybox mkdir dev/pts dev/shm
/busybox mount -t devpts pts dev/pts
/busybox ln -s /proc/self/fd dev/fd
/busybox ip link set lo up
/busybox hostname localhost

export HOME=/root PATH=/usr/sbin:/usr/bin CERTUS_DATA=/tmp/data CERTUS_CACHE=/tmp/cache
# Through a pipe, progress is written as lines.
exec /busybox switch_root /host /bin/sh -c '
	cp -a /job/cache /job/bin /job/repo /tmp && chown -R 0 /tmp/repo &&
		/tmp/bin/certus run --repo /tmp/repo --base main --head topic --policy /job/policy.yaml --slowdown 30 --json 2>&1 >/job/verdict.json | cat
	sync
	echo o >/proc/sysrq-trigger
	sleep 600'
