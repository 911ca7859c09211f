#!/bin/sh
# Usage, from the checkout's root after make build: deb.sh OUTPUT_FOLDER
set -eu
umask 022
here=app/packaging
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
chmod 755 "$root"

# Debian wants a digit first. 0~ puts a build with no tag before every release.
version=$(bin/certus --version | sed -E 's/^certus v?//; s/[^A-Za-z0-9.]+/+/g; /^[0-9]+\./!s/^/0~/')
architecture=$(dpkg --print-architecture)

$here/install.sh "$root/usr" >/dev/null
install -D -m 644 -t "$root/lib/systemd/system" $here/certus.service
sed 's/Certus server/Certus worker/; s/certus serve/certus worker/' $here/certus.service >"$root/lib/systemd/system/certus-worker.service"
install -D -m 640 -t "$root/etc/certus" $here/server.yaml
install -D -t "$root/DEBIAN" $here/debian/postinst $here/debian/prerm $here/debian/postrm
echo /etc/certus/server.yaml >"$root/DEBIAN/conffiles"
sed -e "s/@VERSION@/$version/" -e "s/@ARCHITECTURE@/$architecture/" -e "s/@SIZE@/$(du -sk "$root" | cut -f1)/" \
	-e "s/@LIBC@/$(getconf GNU_LIBC_VERSION | cut -d' ' -f2)/" \
	$here/debian/control >"$root/DEBIAN/control"
dpkg-deb --root-owner-group -Zgzip --build "$root" "$1/certus_${version}_$architecture.deb"
