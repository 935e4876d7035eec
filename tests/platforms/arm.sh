#!/bin/bash
# Runs tests on ARM64 Linux under QEMU, on Debian or the like. It needs `make setup` and micromamba.
#
#   arm.sh                  TPC-H, and the tests of Parquet, hashes, compiled functions and other systems' files
#   arm.sh pytest ARGS...   any others
#   arm.sh python ARGS...   ARM64's Python, with this checkout installed
#
# All that it sets up goes in $PELTON_ARM_HOME, or else in build/arm. QEMU keeps the host's memory order, so
# on x86 these tests can't show a missing acquire or release.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/../.." && pwd)
home=$(realpath -m "${PELTON_ARM_HOME:-$checkout/build/arm}")
native=$checkout/.venv/bin
# The two Pythons are of one version, so that the native one can compile the other's bytecode.
version=$("$native/python" -c 'import sysconfig; print(sysconfig.get_python_version())')
base=$home/python$version
python=$home/venv/bin/python
site=$home/venv/lib/python$version/site-packages
libc=/usr/aarch64-linux-gnu
cpu=neoverse-n1

export PELTON_CACHE_DIR=$home/cache

if ! command -v qemu-aarch64-static >/dev/null || [ ! -e $libc/lib/libc.so.6 ]; then
    packages=(qemu-user-static libc6-arm64-cross)
    if [ "$(id -u)" != 0 ]; then
        echo "First run: sudo apt-get install --no-install-recommends ${packages[*]}" >&2
        exit 1
    fi
    apt-get update -qq && apt-get install -y -qq --no-install-recommends "${packages[@]}"
fi

if [ ! -e "$base/bin/python$version" ]; then
    micromamba create --quiet --yes --prefix "$base" --platform linux-aarch64 -c conda-forge \
        "python=$version" libstdcxx
fi

if ! cmp -s "$checkout/requirements-dev.lock" "$site/installed.lock"; then
    rm -rf "$home/venv"
    "$native/uv" pip install --quiet --python "$native/python" --python-platform aarch64-manylinux_2_28 \
        --target "$site" --compile-bytecode --constraints "$checkout/requirements-dev.lock" \
        --editable "${checkout}[delta,pandas,polars]" \
        duckdb hypothesis igraph networkx psutil pytest pytest-timeout scipy
    mkdir "$home/venv/bin"
    echo "home = $base/bin" >"$home/venv/pyvenv.cfg"
    # Python takes this script for itself, so workers are emulated too.
    cat >"$python" <<END
#!/bin/sh
exec qemu-aarch64-static -cpu $cpu -L $libc -E LD_LIBRARY_PATH="$base/lib" \\
    -0 "$python" "$base/bin/python$version" "\$@"
END
    chmod +x "$python"
    ln -s "$native/tpcgen-cli" "$home/venv/bin/"
    ln -s "$checkout/tests/support/cross_compiling.py" "$site/"
    echo "import cross_compiling; cross_compiling.use_server()" >"$site/cross_compiling.pth"
    cp "$checkout/requirements-dev.lock" "$site/installed.lock"
fi

# Runs ARM64's Python, while the native one compiles its kernels.
served() {
    "$native/python" "$checkout/tests/support/cross_compiling.py" $cpu "$python" "$@"
}

all_tests() {
    cd "$checkout"
    local whole=tests/platforms/test_whole_product.py
    # These compile under emulation, as a user's machine does, in a cache that starts empty.
    rm -rf "$home/own-cache"
    PELTON_CACHE_DIR=$home/own-cache "$python" -m pytest -q -m "slow or not slow" \
        tests/kernels/compiler/test_compiler.py $whole::test_a_compiled_and_a_plain_function
    served -m pytest -q -m "slow or not slow" $whole::test_tpch_on_two_worker_processes \
        tests/platforms/test_exchange_between_systems.py \
        tests/kernels/compiler/test_targets.py::test_objects_for_macos_load_and_run_on_arm_linux
    served -m pytest -q -m "slow or not slow" -k "(hash or md5 or sha1 or sha256) and not test_null_in" \
        tests/kernels/functions/test_{functions,text_functions,sketches}.py
    served -m pytest -q tests/kernels/{formats,operators} tests/engine/io/test_parquet*.py
    served -m pytest -q tests/kernels/udf/test_compiled_*.py
}

case ${1:-} in
python) served "${@:2}" ;;
pytest) served -m "$@" ;;
"") all_tests ;;
*) sed -n '2,9s/^# \?//p' "$0" >&2 && exit 2 ;;
esac
