# What the scripts share. The caller sets `root` to the checkout.
# shellcheck shell=sh disable=SC2154

target=${CARGO_TARGET_DIR:-$root/target}

has() { command -v "$1" >/dev/null; }

fail() {
    echo "$*" >&2
    exit 1
}

has cargo || fail "Mework needs Rust 1.95 or later: https://rustup.rs"
has cc || [ "${OS:-}" = Windows_NT ] || fail "Mework needs a C compiler, for SQLite and TLS. On Debian or Ubuntu: sudo apt install build-essential"

# Installs those of these Debian packages that are missing, or names them.
need_packages() {
    has dpkg-query || return 0
    missing=
    for package in "$@"; do
        dpkg-query --show --showformat '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    [ "$(id -u)" = 0 ] || fail "Some packages are missing. Run: sudo apt-get install --no-install-recommends$missing"
    apt-get update -qq
    # shellcheck disable=SC2086
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends $missing >/dev/null
}

# A test host is an SSH server in namespaces of its own.
need_test_host() {
    [ "$(uname -s)" = Linux ] || fail "The test hosts need Linux namespaces. Here, run: cargo test --workspace --exclude mework"
    need_packages openssh-server openssh-client procps util-linux uidmap xz-utils
    [ -x /usr/sbin/sshd ] || fail "OpenSSH's server is missing (/usr/sbin/sshd)."
    [ "$(id -u)" = 0 ] || as_root="--map-auto --map-root-user"
    # shellcheck disable=SC2086
    unshare ${as_root:-} --mount --pid --fork --mount-proc true ||
        fail "The test hosts need mount and process namespaces: run as root, or give your user a range in /etc/subuid."
}

has_node() {
    has npm && node -e 'const [major, minor] = process.versions.node.split("."); process.exit(+(major * 100 + +minor < 2019))'
}

GET_NODE="Node.js 20.19 or later, with npm: get it from https://nodejs.org, or run \`micromamba install nodejs\` or \`brew install node\`"

# Installs a folder's npm packages, unless they are those of its lock file already.
need_modules() {
    cmp -s "$root/$1/package-lock.json" "$root/$1/node_modules/installed" && return
    (cd "$root/$1" && npm ci --ignore-scripts --no-audit --no-fund >&2 && cp package-lock.json node_modules/installed)
}

need_browser() {
    has_node || fail "The page and its tests need $GET_NODE"
    [ -n "${CHROMIUM:-}" ] || has chromium || has chromium-browser || has google-chrome || need_packages chromium
    need_modules tests/web
}

# The build embeds an agent for each Linux target that is installed, so they are added first where rustup can.
# The argument is the profile.
build_mework() {
    profile=$1
    mkdir -p "$target"
    if has rustup && [ ! -e "$target/tried-linux-targets" ]; then
        rustup target add x86_64-unknown-linux-musl aarch64-unknown-linux-musl >/dev/null 2>&1 ||
            echo "rustup could not add the musl targets, so this build may serve only hosts like this machine." >&2
        touch "$target/tried-linux-targets"
    fi
    if ! has_node; then
        echo "The command line will work, but building the web page needs $GET_NODE" >&2
        touch "$target/$profile-without-node"
    elif [ -e "$target/$profile-without-node" ]; then
        cargo clean --quiet --profile "$profile" --manifest-path "$root/Cargo.toml" --package mework-web
        rm "$target/$profile-without-node"
    fi
    [ -x "$target/$profile/mework" ] && quiet=--quiet
    cargo build ${quiet:-} --profile "$profile" --locked --manifest-path "$root/Cargo.toml" --package mework
}
