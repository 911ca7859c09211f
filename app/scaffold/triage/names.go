package triage

const compiler = "build-essential"

// Each table gives Debian's packages, by names that bookworm and trixie share.
var (
	headers = map[string]string{
		"Python.h": "python3-dev", "stdio.h": compiler, "stdlib.h": compiler, "limits.h": compiler,
		"libpq-fe.h": "libpq-dev", "pg_config.h": "libpq-dev", "mysql.h": "libmariadb-dev", "sqlite3.h": "libsqlite3-dev",
		"ffi.h": "libffi-dev", "zlib.h": "zlib1g-dev", "jpeglib.h": "libjpeg-dev", "png.h": "libpng-dev", "yaml.h": "libyaml-dev",
		"openssl/ssl.h": "libssl-dev", "openssl/opensslv.h": "libssl-dev", "openssl/evp.h": "libssl-dev",
		"lber.h": "libldap-dev libsasl2-dev", "sasl/sasl.h": "libsasl2-dev", "curl/curl.h": "libcurl4-openssl-dev",
		"libxml/xmlversion.h": "libxml2-dev libxslt1-dev", "libxml/xpath.h": "libxml2-dev libxslt1-dev", "libxslt/xsltconfig.h": "libxslt1-dev",
		"unicode/utypes.h": "libicu-dev", "gmp.h": "libgmp-dev", "pcap.h": "libpcap-dev", "security/pam_appl.h": "libpam0g-dev",
		"graphviz/cgraph.h": "libgraphviz-dev", "libmemcached/memcached.h": "libmemcached-dev", "sql.h": "unixodbc-dev", "cairo.h": "libcairo2-dev",
	}
	libraries = map[string]string{
		"libpq": "libpq5", "libmariadb": "libmariadb3", "libmagic": "libmagic1", "libGL": "libgl1", "libglib": "libglib2.0-0", "libgthread": "libglib2.0-0",
		"libgobject": "libglib2.0-0", "libcairo": "libcairo2", "libpango": "libpango-1.0-0", "libpangoft2": "libpangoft2-1.0-0", "libgomp": "libgomp1",
		"libstdc++": "libstdc++6", "libatomic": "libatomic1", "libcurl": "libcurl4", "libxml2": "libxml2", "libxslt": "libxslt1.1", "libodbc": "libodbc2",
		"libsndfile": "libsndfile1", "libvips": "libvips42", "libzbar": "libzbar0", "libfreetype": "libfreetype6", "libfontconfig": "libfontconfig1",
	}
	pkgConfig = map[string]string{
		"openssl": "libssl-dev", "sqlite3": "libsqlite3-dev", "libpq": "libpq-dev", "mysqlclient": "libmariadb-dev", "mariadb": "libmariadb-dev",
		"cairo": "libcairo2-dev", "pixman-1": "libcairo2-dev", "pangocairo": "libpango1.0-dev", "vips": "libvips-dev", "libxml-2.0": "libxml2-dev",
		"zlib": "zlib1g-dev", "dbus-1": "libdbus-1-dev", "alsa": "libasound2-dev", "libudev": "libudev-dev", "icu-i18n": "libicu-dev",
	}
	programs = map[string]string{
		"gcc": compiler, "cc": compiler, "g++": compiler, "c++": compiler, "x86_64-linux-gnu-gcc": compiler, "x86_64-linux-gnu-g++": compiler, "cgo": compiler,
		"make": "make", "cmake": "cmake", "pkg-config": "pkg-config", "pg_config": "libpq-dev", "mysql_config": "libmariadb-dev-compat", "mariadb_config": "libmariadb-dev",
		"curl-config": "libcurl4-openssl-dev", "xml2-config": "libxml2-dev", "xslt-config": "libxslt1-dev", "krb5-config": "libkrb5-dev", "gdal-config": "libgdal-dev",
		"git": "git", "curl": "curl", "wget": "wget", "openssl": "openssl", "ps": "procps", "less": "less", "jq": "jq", "zip": "zip", "unzip": "unzip", "xz": "xz-utils",
		"msgfmt": "gettext", "xgettext": "gettext", "sqlite3": "sqlite3", "psql": "postgresql-client", "ssh": "openssh-client", "ssh-keygen": "openssh-client", "gpg": "gnupg",
		"ffmpeg": "ffmpeg", "ffprobe": "ffmpeg", "convert": "imagemagick", "dot": "graphviz", "pandoc": "pandoc", "pdftotext": "poppler-utils", "file": "file", "rsync": "rsync",
		"protoc": "protobuf-compiler", "perl": "perl", "Python": "python3", "python3": "python3", "python": "python-is-python3", "node": "nodejs", "npm": "npm",
	}
)

// pythonTools gives the library behind a module, or a flag or fixture of pytest. No other name is guessed: anyone may have published it.
var pythonTools = map[string]string{
	"pkg_resources": "setuptools<81", "setuptools": "setuptools", "pytest": "pytest", "mock": "mock", "async def": "pytest-asyncio",
	"--cov": "pytest-cov", "-n": "pytest-xdist", "--numprocesses": "pytest-xdist", "--timeout": "pytest-timeout", "--asyncio": "pytest-asyncio",
	"--ds": "pytest-django", "--reuse": "pytest-django", "mocker": "pytest-mock", "requests_mock": "requests-mock", "benchmark": "pytest-benchmark",
}
