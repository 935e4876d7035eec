#!/bin/bash
# Runs the Windows tests under Wine, on Debian or the like. It needs `make setup` and micromamba.
#
#   windows.sh                  the tests that show whether Pelton works on Windows
#   windows.sh pytest ARGS...   any others
#   windows.sh python ARGS...   Windows's Python, with this checkout installed
#
# All that it sets up goes in $PELTON_WINE_HOME, or else in build/windows. Wine knows / as Z:\.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/../.." && pwd)
home=$(realpath -m "${PELTON_WINE_HOME:-$checkout/build/windows}")
base=$home/win
own=$home/$(basename "$checkout")
python=$own/venv/Scripts/python.exe
python_version=3.12

export WINEPREFIX=$own/prefix WINEDEBUG=-all WINEPATH="Z:$base;Z:$base/Library/bin"
export WINEDLLOVERRIDES="mscoree,mshtml=;ucrtbase=n,b;winedbg.exe=d"
export LC_ALL=C.UTF-8 # Wine spells names of files in the locale's encoding.
unset PYTHONDONTWRITEBYTECODE

# Wine needs its output to be a pipe. Where it can be, it is kept off every network but loopback.
in_wine() {
    local apart=()
    if unshare --net ip link set lo up 2>/dev/null; then
        apart=(unshare --net sh -c 'ip link set lo up && exec "$@"' sh)
    fi
    "${apart[@]}" wine "$@" </dev/null 2>&1 | sed -u '/wine32\|multiarch needs\|add-architecture i386/d'
}

if ! command -v wine >/dev/null || ! command -v x86_64-w64-mingw32-gcc >/dev/null; then
    packages=(wine wine64 gcc-mingw-w64-x86-64-win32 iproute2)
    if [ "$(id -u)" != 0 ]; then
        echo "First run: sudo apt-get install --no-install-recommends ${packages[*]}" >&2
        exit 1
    fi
    apt-get update -qq && apt-get install -y -qq --no-install-recommends "${packages[@]}"
fi

if [ ! -e "$base/bcryptprimitives.dll" ]; then
    micromamba create --quiet --yes --prefix "$base" --platform win-64 -c conda-forge python=$python_version
    rm -f "$base/DLLs/_wmi.pyd" # Wine 8 aborts in it.
    # Libraries that are written in Rust need this function, which Wine 8 lacks.
    x86_64-w64-mingw32-gcc -shared -o "$base/bcryptprimitives.dll" -x c - -ladvapi32 <<'END'
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) { return RtlGenRandom(data, size); }
END
fi

if ! cmp -s "$checkout/requirements-dev.lock" "$own/installed.lock"; then
    mkdir -p "$own"
    "$checkout/.venv/bin/uv" pip install --quiet --python "$checkout/.venv/bin/python" \
        --python-platform x86_64-pc-windows-msvc --python-version $python_version \
        --target "$base/Lib/site-packages" -r "$checkout/requirements-dev.lock" pip setuptools
    in_wine winecfg -v win10
    # Users have a virtual environment, whose python.exe only launches the real one.
    in_wine "$base/python.exe" -m venv --without-pip --system-site-packages "Z:$own/venv"
    cp "$base/Lib/site-packages/bin/tpcgen-cli.exe" "$own/venv/Scripts"
    # Without this function, which Wine 8 lacks too, `shutil` copies files by itself.
    echo "import _winapi; vars(_winapi).pop('CopyFile2', None)" >"$own/venv/Lib/site-packages/wine.pth"
    in_wine "$python" -m pip install --quiet --no-index --no-deps --no-build-isolation --editable "Z:$checkout"
    cp "$checkout/requirements-dev.lock" "$own/installed.lock"
fi

# The first process to want the desktop starts one, which holds its pipes for good. That mustn't be a test's.
pytest=(-c "import ctypes, pytest; ctypes.windll.user32.GetDesktopWindow(); raise SystemExit(pytest.main())")
tests=(tests/platforms tests/queries/test_sqllogic.py)
case ${1:-} in
python) in_wine "$python" "${@:2}" ;;
pytest) in_wine "$python" "${pytest[@]}" "${@:2}" ;;
"") cd "$checkout" && in_wine "$python" "${pytest[@]}" -q -m "slow or not slow" "${tests[@]}" ;;
*) sed -n '2,8s/^# \?//p' "$0" >&2 && exit 2 ;;
esac
