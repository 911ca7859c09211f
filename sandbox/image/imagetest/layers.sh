#!/bin/sh
# Writes the layers of one stand-in for an official image into this folder. Their names sort from the bottom up.
set -eu

pack() { tar --numeric-owner --owner=0 --group=0 -C root -caf "$1" . && rm -rf root && mkdir root; }

# The runtimes are upstream's own builds under /usr/local. Debian's are patched, and lie under /usr.
runtime() {
	micromamba create -y -q --no-pyc --always-copy -p "$PWD/root/usr/local" --relocate-prefix /usr/local -c conda-forge "$@"
	(cd root/usr/local && rm -rf conda-meta include man share/man share/doc share/terminfo lib/terminfo ssl ./*-linux-gnu)
	find root/usr/local/bin ! -type d ! -name 'python*' ! -name 'pip*' ! -name node ! -name 'np[mx]' -delete
}

rm -rf root debs ./*.tar ./*.tar.gz
mkdir root
case $1 in
debian)
	# The official images also have a compiler and headers. PostgreSQL's largest libraries are here to spare a guest
	# unpacking them. Without libc.conf, the libraries that come with the runtimes do not displace Debian's.
	mmdebstrap --quiet --variant=apt --include=ca-certificates,netbase,tzdata,perl,libpq5,libxslt1.1,libicu76,libllvm19,locales \
		--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*/*.mo' \
		--dpkgopt=path-exclude=/etc/ld.so.conf.d/libc.conf --dpkgopt=force-unsafe-io --aptopt='Acquire::Languages "none"' trixie 0-debian.tar
	;;
python)
	runtime python=3.13 pip
	find root -name '*.pyc' -delete
	mv root/usr/local/bin/python .
	pack 1-python.tar
	mkdir -p root/usr/local/bin && mv python root/usr/local/bin
	pack 2-links.tar.gz
	;;
node)
	mkdir -p root/etc root/home/node
	printf 'root:x:0:0:root:/root:/bin/bash\nnode:x:1000:1000::/home/node:/bin/bash\n' >root/etc/passwd
	printf 'root:x:0:\nnode:x:1000:\n' >root/etc/group
	pack 1-user.tar.gz
	runtime nodejs=22
	pack 2-node.tar
	;;
golang)
	tar --numeric-owner --owner=0 --group=0 -C "$(go env GOROOT)" --exclude=./test --exclude=./src/cmd --exclude=testdata --exclude='*_test.go' \
		--mode=u+w --transform='s,^\.,usr/local/go,S' -cf 1-go.tar .
	# The official image has no build cache. Filling one takes an emulated guest many minutes.
	CGO_ENABLED=0 GOFLAGS='' GOCACHE=$PWD/root/go/cache go build testing testing/internal/testdeps encoding/csv encoding/json net os/exec text/template
	find root/go/cache -exec touch -d '+10 years' {} + # Go trims what is a few days old.
	mkdir root/go/src root/go/bin
	chmod -R a+rwX root/go && chmod 1777 root/go root/go/src root/go/bin
	pack 2-gopath.tar
	;;
alpine)
	mkdir debs
	mmdebstrap --quiet --variant=extract --include=busybox-static,musl-dev --format=tar trixie - | tar -x -C debs --exclude=./dev
	(cd root && mkdir -p bin sbin usr/bin usr/sbin usr/local/bin lib etc dev proc sys run home root var && mkdir -m 1777 tmp var/tmp && ln -s ../run var/run)
	cp "$(find debs -type f -path '*bin/busybox')" root/bin/busybox
	for applet in $(root/bin/busybox --list-full | grep -Ev 'busybox|dpkg|rpm'); do ln -s /bin/busybox "root/$applet"; done
	musl=$(dirname "$(find debs -path '*musl/crt1.o')")
	libc=$(find debs -type f -path '*musl/libc.so')
	cp "$libc" root/lib/ld-musl-x86_64.so.1
	echo 3.22.0 >root/etc/alpine-release
	printf 'root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/:/sbin/nologin\n' >root/etc/passwd
	printf 'root:x:0:root\nnobody:x:65534:\n' >root/etc/group
	pack 0-alpine.tar.gz
	# Debian's BusyBox is not built on musl, so this program stands for those that are.
	mkdir -p root/usr/local/bin
	gcc -nostdinc -nostdlib -no-pie -isystem debs/usr/include/x86_64-linux-musl -Wl,-dynamic-linker,/lib/ld-musl-x86_64.so.1 \
		-o root/usr/local/bin/musl-get -x c - -x none "$musl/crt1.o" -L"$(dirname "$libc")" -lc <<-'C'
		#include <netdb.h>
		#include <stdio.h>
		#include <unistd.h>
		int main(int argc, char **argv) {
			struct addrinfo *to, stream = {.ai_socktype = SOCK_STREAM};
			char reply[4096];
			int fd, n;
			if (argc != 2 || getaddrinfo(argv[1], "80", &stream, &to)) return 1;
			if (connect(fd = socket(to->ai_family, SOCK_STREAM, 0), to->ai_addr, to->ai_addrlen)) return 2;
			dprintf(fd, "GET / HTTP/1.0\r\nHost: %s\r\n\r\n", argv[1]);
			while ((n = read(fd, reply, sizeof reply)) > 0) write(1, reply, n);
		}
	C
	pack 1-program.tar.gz
	rm -rf debs
	;;
esac
rmdir root
