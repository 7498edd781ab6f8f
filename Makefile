PG_CONFIG ?= pg_config
CARGO ?= cargo

VERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" ams.control)
PG_MAJOR := $(shell $(PG_CONFIG) --version 2>/dev/null | sed 's/^PostgreSQL \([0-9]*\).*/\1/')
LIB_DIR = $(DESTDIR)$(shell $(PG_CONFIG) --pkglibdir)
EXTENSION_DIR = $(DESTDIR)$(shell $(PG_CONFIG) --sharedir)/extension

# Each version has its own directory, so that switching between them rebuilds nothing.
BUILD_DIR := $(or $(CARGO_TARGET_DIR),target)/pg$(PG_MAJOR)
LIBRARY := $(BUILD_DIR)/release/libams.so
WITH_POSTGRES := CARGO='$(CARGO)' PG_CONFIG='$(PG_CONFIG)' scripts/with-postgres

# Tests that need one of these are ignored, and then run by name if it is installed.
OTHER_EXTENSIONS = $(basename $(notdir $(wildcard $(patsubst %,$(EXTENSION_DIR)/%.control,vector citus timescaledb))))
TESTED_EXTENSIONS = $(filter $(or $(ONLY:pgvector=vector),%),$(OTHER_EXTENSIONS))

# The last release, which `make test-upgrade` starts from.
RELEASED_COMMIT := 90011fd8859e80ff161ad6da60cd570bf30eb553
RELEASED_SOURCE := $(BUILD_DIR)/$(RELEASED_COMMIT)
RELEASED_LIBRARY := $(RELEASED_SOURCE)/ams.so

# The headers of conda-forge's PostgreSQL 18 include this file, which glibc has dropped.
SHIM := $(BUILD_DIR)/include/xlocale.h

.PHONY: all install uninstall installcheck setup demo psql test test-cpus test-versions test-packages
.PHONY: test-upgrade bench accuracy fuzz lint package clean

all: $(LIBRARY)

$(LIBRARY) $(RELEASED_LIBRARY) lint: export BINDGEN_EXTRA_CLANG_ARGS += -idirafter '$(abspath $(dir $(SHIM)))'
$(LIBRARY) $(RELEASED_LIBRARY) lint: export PGRX_PG_CONFIG_PATH := $(shell command -v $(PG_CONFIG))

# A file target, so that `sudo make install` needs no cargo.
$(LIBRARY): Cargo.toml Cargo.lock sql/ams.sql $(shell find src -name '*.rs') | $(SHIM)
	$(if $(PG_MAJOR),,$(error cannot run $(PG_CONFIG): set PG_CONFIG, or run "make setup"))
	$(CARGO) build --locked --release --lib --features pg$(PG_MAJOR) --target-dir $(BUILD_DIR)
	@touch $@

# It shares the built dependencies, so it is built under another name, to leave this version's library alone.
$(RELEASED_LIBRARY): | $(SHIM)
	mkdir -p $(@D)
	git archive --output=$(@D)/source.tar $(RELEASED_COMMIT)
	tar -xf $(@D)/source.tar -C $(@D)
	sed -i 's/^\[lib\]$$/&\nname = "ams_released"/' $(@D)/Cargo.toml
	$(CARGO) build --locked --release --lib --features pg$(PG_MAJOR) --target-dir $(BUILD_DIR) \
		--manifest-path $(@D)/Cargo.toml
	cp $(BUILD_DIR)/release/libams_released.so $@

$(SHIM):
	@mkdir -p $(@D)
	@echo '#include <locale.h>' >$@

install: $(LIBRARY)
	install -d '$(LIB_DIR)' '$(EXTENSION_DIR)'
	install -m 755 $(LIBRARY) '$(LIB_DIR)/ams.so'
	install -m 644 ams.control $(wildcard sql/ams--*.sql) '$(EXTENSION_DIR)'
	install -m 644 sql/ams.sql '$(EXTENSION_DIR)/ams--$(VERSION).sql'

uninstall:
	rm -f '$(LIB_DIR)/ams.so' '$(EXTENSION_DIR)/ams.control' '$(EXTENSION_DIR)'/ams--*.sql

# Against the running server that PGHOST and PGPORT name, in the database contrib_regression.
installcheck:
	mkdir -p $(BUILD_DIR)/regress
	"$$(dirname "$$($(PG_CONFIG) --pgxs)")/../test/regress/pg_regress" --bindir="$$($(PG_CONFIG) --bindir)" \
		--inputdir=tests/regress --outputdir=$(BUILD_DIR)/regress --dbname=contrib_regression \
		--encoding=UTF8 --no-locale --load-extension=ams $(basename $(notdir $(wildcard tests/regress/sql/*.sql)))

setup:
	@PG_CONFIG='$(PG_CONFIG)' scripts/setup

demo: setup
	@$(WITH_POSTGRES) $(CARGO) run --locked --quiet --example demo

psql: setup
	@$(WITH_POSTGRES) $(CARGO) run --locked --quiet --example demo -- psql

test test-versions: export WITH_DRIVERS = yes

# Cargo succeeds even if a word picks no test, so check each first.
test: setup
	@$(CARGO) test --locked --doc
	@for word in $(ONLY); do \
		names=$$($(CARGO) test --locked --quiet --test core --test server -- --list "$$word") || exit; \
		case $$names in *': test'*) ;; *) echo "Found no test with $$word in its name." >&2; exit 1;; esac; \
	done
	@$(WITH_POSTGRES) $(CARGO) test --locked --test core --test server $(if $(ONLY),-- $(ONLY))
	@$(if $(TESTED_EXTENSIONS),$(WITH_POSTGRES) $(CARGO) test --locked --test server -- --ignored $(TESTED_EXTENSIONS))

test-upgrade: setup $(RELEASED_LIBRARY)
	@AMS_RELEASED='$(abspath $(RELEASED_SOURCE))' $(WITH_POSTGRES) $(CARGO) test --locked --test upgrade

# The core again, as it runs on x86 machines without AVX-512, and without AVX2.
test-cpus: setup
	RUSTFLAGS='--cfg disable_dispatch_avx512' $(CARGO) test --locked --test core --target-dir target/avx2
	RUSTFLAGS='--cfg disable_dispatch_avx512 --cfg disable_dispatch_avx2' \
		$(CARGO) test --locked --test core --target-dir target/sse

test-versions: setup
	@scripts/test-versions $(PG_VERSIONS)

test-packages: package
	@PG_CONFIG='$(PG_CONFIG)' scripts/test-packages $(VERSION) $(PG_MAJOR)

bench: export WITH_PEER = hll
bench: setup
	@$(WITH_POSTGRES) $(CARGO) bench --locked --bench sql --bench kernels -- $(ONLY)

accuracy: setup
	@$(WITH_POSTGRES) $(CARGO) bench --locked --bench accuracy -- $(ONLY)

fuzz:
	@scripts/fuzz $(FUZZ_SECONDS)

lint: $(SHIM)
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --workspace --all-targets --features pg$(PG_MAJOR) -- -D warnings
	rustfmt --check --edition 2024 tests/fuzz/*.rs
	$(CARGO) clippy --locked --manifest-path tests/fuzz/Cargo.toml --target-dir target -- -D warnings
	shellcheck .ci/run scripts/*

package: $(LIBRARY)
	@PG_CONFIG='$(PG_CONFIG)' scripts/package $(VERSION) $(PG_MAJOR)

clean:
	$(CARGO) clean
