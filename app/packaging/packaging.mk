# Installing and packaging. The Makefile includes this, and provides `build`.

PREFIX ?= /usr/local
DESTDIR ?=

.PHONY: install uninstall deb

# The two programs stay side by side, which is how certus finds its guest agent.
# Under sudo, Go is often not on the PATH, and what was built before is installed.
install: $(if $(shell command -v go),build)
	app/packaging/install.sh "$(DESTDIR)$(PREFIX)"

uninstall:
	cd "$(DESTDIR)$(PREFIX)" && rm -rf bin/certus bin/certus-guest share/doc/certus \
		share/bash-completion/completions/certus share/fish/vendor_completions.d/certus.fish

deb: build
	app/packaging/deb.sh bin
