# shellcheck shell=bash
# Installs what a script lacks, on Debian or Ubuntu. The other scripts source this from the checkout's root.

say() { printf '%s\n' "$*" >&2; }

die() {
    say "error: $*"
    exit 1
}

# Without a terminal there is nobody to ask, and the answer is yes.
confirm() {
    local answer
    [[ -t 0 ]] || { say "$1"; return; }
    read -r -p "$1 Go on? [Y/n] " answer
    [[ $answer == "" || $answer == [Yy]* ]] || die "nothing was installed"
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        die "there is no sudo; as root, run: $*"
    fi
}

# Two of these scripts may run at once, and apt would refuse the second.
apt_in_turn() { as_root flock --close /etc/apt env DEBIAN_FRONTEND=noninteractive apt-get "$@"; }

need_packages() {
    if ! command -v dpkg-query >/dev/null; then
        say "This is not Debian or Ubuntu, so it is up to you to have the like of: $*"
        return
    fi
    local package missing=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    confirm "These packages will be installed with apt-get: ${missing[*]}."
    # One unreachable repository need not matter.
    apt_in_turn update -qq || true
    apt_in_turn install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Takes a folder, then packages. Those that this release of the distribution does not have are left out.
unpack_packages() (
    mkdir -p "$1" && cd "$1" && shift
    apt-cache show "$1" >/dev/null 2>&1 || apt_in_turn update -qq
    for package; do
        if apt-get download -qq "$package" 2>/dev/null; then
            dpkg-deb --extract "$package"_*.deb . && rm "$package"_*.deb
        fi
    done
)

# Takes a folder, then micromamba's arguments. Only the packages named are unpacked. Fails if there is no micromamba.
need_conda() {
    [[ -d $1 ]] && return
    command -v micromamba >/dev/null || return
    confirm "These will be installed from conda-forge into $1: ${*:2}."
    # Made aside, so that an interrupted download is not taken for a whole one.
    rm -rf "$1.new"
    micromamba create --quiet --yes --root-prefix "$(target_folder)/conda" --prefix "$1.new" --no-deps \
        --relocate-prefix "$1" --override-channels --channel conda-forge "${@:2}" >&2 ||
        die "micromamba could not install: ${*:2}"
    mv "$1.new" "$1"
}

# Takes a folder, then wheels. Makes the folder a virtual environment that has them.
need_wheels() {
    local install=("$1/bin/python" -m pip install --quiet --disable-pip-version-check --only-binary :all: "${@:2}")
    "${install[@]}" --no-index 2>/dev/null && return
    need_packages python3-venv
    confirm "These will be installed from PyPI into $1: ${*:2}."
    "$1/bin/python" -m pip --version >/dev/null 2>&1 || python3 -m venv --clear "$1"
    "${install[@]}" >&2
}

# Takes a folder, then NAME@VERSION for each of npm's packages.
need_modules() {
    command -v npm >/dev/null || need_packages npm
    [[ $(cat "$1/installed" 2>/dev/null) != "${*:2}" ]] || return 0
    confirm "These will be installed from npm into $1: ${*:2}."
    npm install --silent --ignore-scripts --prefix "$@" >&2
    echo "${*:2}" >"$1/installed"
}

minimum_rust() { sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml; }

has_rust() {
    local version
    version=$(rustc --version 2>/dev/null) && command -v cargo >/dev/null || return
    version=${version#rustc }
    printf '%s\n' "$1" "${version%% *}" | sort --check=quiet --version-sort
}

need_rust() {
    local minimum bin=${CARGO_HOME:-$HOME/.cargo}/bin
    need_packages gcc libc6-dev ca-certificates
    minimum=$(minimum_rust)
    has_rust "$minimum" && return
    export PATH=$bin:$PATH
    has_rust "$minimum" && return
    if ! RUSTUP_AUTO_INSTALL=0 RUSTUP_TOOLCHAIN=stable has_rust "$minimum"; then
        confirm "Rust $minimum or later is needed, and its stable release will be installed with rustup."
        if ! command -v rustup >/dev/null; then
            need_packages curl
            curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path --profile minimal
        fi
        rustup toolchain install stable --profile minimal --component clippy,rustfmt
    fi
    export RUSTUP_TOOLCHAIN=stable
    has_rust "$minimum" || die "Rust $minimum or later is needed; see https://rustup.rs"
}

target_folder() { realpath -m "${CARGO_TARGET_DIR:-target}"; }
