PYTHON ?= python3
BIN := .venv/bin
# Tests and benchmarks start hundreds of processes, which should not each compile the source.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-all test-cluster test-production lint bench lock

demo: .venv/demo
	$(BIN)/honeyhouse demo

# The quick tier, which needs only Python.
test: .venv/ready
	$(BIN)/pytest -n auto -m "not slow" $(ARGS)

# The rest: real MySQL, Airflow, Chromium, nginx, Redis and the cluster, and the tests that take long.
test-slow: .venv/ready
	$(BIN)/pytest -n auto -m slow --override-ini "norecursedirs=production .*" $(ARGS)

test-all: test test-slow

# Starts HDFS, Apache Hive and Spark Thrift Server on loopback. Needs Java 17 and Maven.
test-cluster: .venv/ready
	$(BIN)/pytest tests/cluster $(ARGS)

# The set-ups that CI has no time for.
# Those of the cluster need micromamba, and Debian's krb5-kdc, krb5-admin-server, krb5-user, libkrb5-dev and iproute2.
# Hive opens its HTTP port on every interface, so they run in a network that has only loopback.
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/honeyhouse
conda = test -d $(TOOLS)/$(1) || micromamba create --yes --quiet --prefix $(TOOLS)/$(1) --channel conda-forge $(2)
test-production: .venv/ready
	$(BIN)/pytest tests/production $(ARGS)
	$(call conda,java8,openjdk=8)
	$(call conda,minio-server,minio-server)
	$(call install,kerberos==1.3.1)
	$(BIN)/python -c "from tests.cluster.servers import jars; jars('hive'); jars('hive3'); jars('s3')"
	HONEYHOUSE_TEST_NO_SKIPS=1 unshare --map-root-user --net \
		sh -c 'ip link set lo up && exec "$$@"' - $(BIN)/pytest tests/cluster/production $(ARGS)

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/ready
	$(BIN)/python -m benchmarks $(ARGS)

# Pins every dependency, of all extras and of the tests, in requirements.txt.
lock: .venv/ready
	$(BIN)/uv pip compile --quiet --native-tls --no-header --no-annotate --python-version 3.11 \
		--all-extras --group dev pyproject.toml --output-file requirements.txt

$(BIN)/uv:
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.txt uv

# uv is several times as fast as pip, but does not read pip's settings, such as a company's own index.
install = $(BIN)/uv pip install --quiet --native-tls --python $(BIN)/python $(1) \
	|| $(BIN)/python -m pip install --quiet $(1)

# Honeyhouse, and the one extra that the demo uses.
.venv/demo: requirements.txt pyproject.toml | $(BIN)/uv
	$(call install,--constraint requirements.txt --editable ".[mining]")
	touch $@

# With every extra, and the tools for testing.
.venv/ready: requirements.txt pyproject.toml | $(BIN)/uv
	$(call install,--no-deps --requirement requirements.txt --editable .)
	touch $@
