# Sourced by run, test and demo: makes .venv, and keeps the project installed in it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

# install [EXTRA,...]: does nothing while the dependencies and the kernels are as they were last time.
install() {
    local stamp="$venv/.installed-${1:-core}" wanted python
    wanted=$({ echo "$root"; cat "$root/pyproject.toml" "$root/setup.py" "$root"/native/*; } | cksum)
    [[ -f $stamp && $(<"$stamp") == "$wanted" ]] && return
    if [[ ! -x $venv/bin/pip ]]; then
        for python in python3 python3.11 python3.12 python3.13 python3.14 ""; do
            [[ -n $python ]] || { echo "edgetag needs Python 3.11 or newer" >&2; exit 1; }
            "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
        done
        "$python" -m venv "$venv" >&2
    fi
    echo "Installing edgetag into $venv (about a minute, once)" >&2
    if ! "$venv/bin/python" -m pip install --editable "$root${1:+[$1]}" >"$venv/install.log" 2>&1; then
        tail -n 30 "$venv/install.log" >&2
        echo "The install failed. It needs a C compiler and Python's headers; the full log is $venv/install.log" >&2
        exit 1
    fi
    echo "$wanted" | tee "$venv/.installed-core" >"$stamp"
}
