# Part of ./dev: the Debian packages that it needs, and how they are installed.

# "boost" stands for whichever package gives this release Boost 1.81 or newer.
build_packages=(
  g++ cmake ninja-build ccache mold boost capnproto libcapnp-dev libcaf-dev libtbb-dev libsqlite3-dev
  graphviz libgraphviz-dev fonts-dejavu-core libcli11-dev libspdlog-dev libfmt-dev libxxhash-dev
  nlohmann-json3-dev libfast-float-dev libssl-dev zlib1g-dev liblzma-dev libopenblas-dev libsimdjson-dev
  libdlpack-dev libtomlplusplus-dev patchelf python3-pip tzdata
)
test_libraries=(catch2 librapidcheck-dev libeigen3-dev libprotobuf-dev)
test_tools=(
  python3-pytest python3-pytest-xdist python3-selenium python3-matplotlib chromium chromium-driver curl openssl wrk
  iproute2 openssh-client openssh-server fish zsh groff-base dpkg-dev file clang-16 gdb libgtest-dev python3-numpy
)
python_packages=(
  python3-dev python3-ipykernel python3-nbclient python3-numpy python3-pandas python3-torch python3-venv
  python3-yaml
)
lint_packages=(git clang-16 clang-format-16 clang-tidy-16 clang-tools-16 shellcheck python3-venv)

is_installed() {
  if [[ $1 == boost ]]; then
    local version
    version=$(sed -n 's/^#define BOOST_VERSION //p' /usr/include/boost/version.hpp 2>/dev/null)
    ((${version:-0} >= 108100))
  else
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
  fi
}

all_installed() {
  local package
  for package; do is_installed "$package" || return 1; done
}

boost_package() {
  local default
  default=$(LC_ALL=C apt-cache policy libboost-dev | sed -n 's/^ *Candidate: \([0-9]\)/\1/p')
  if dpkg --compare-versions "${default:-0}" ge 1.81; then echo libboost-dev; else echo libboost1.81-dev; fi
}

apt_get() {
  local command=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@")
  if ((EUID == 0)); then "${command[@]}"; else sudo "${command[@]}"; fi >&2
}

# Installing its package would start a server.
require_promtool() {
  PATH+=:$cache/prometheus/usr/bin
  if command -v promtool >/dev/null || ! command -v apt-get >/dev/null; then return; fi
  say "unpacking promtool in $cache/prometheus"
  mkdir -p "$cache/prometheus"
  (cd "$cache/prometheus" && apt-get -qq download prometheus && dpkg-deb --extract prometheus_*.deb . && rm ./*.deb) ||
    fail "promtool could not be fetched; run apt-get update, or put it on the PATH"
}

require_packages() {
  if ! command -v apt-get >/dev/null; then
    say "this system has no apt-get; assuming that it has the equivalents of: $*"
    return
  fi
  local package missing=()
  for package; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]} > 0)) || return 0

  if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    fail "there is no sudo here; as root, run: apt-get install ${missing[*]/#boost/$(boost_package)}"
  fi
  say "installing missing packages: ${missing[*]}"
  apt_get update || say "some package lists could not be updated; trying with those at hand"
  missing=("${missing[@]/#boost/$(boost_package)}")
  # Boost versions exclude each other, and removing one is the user's decision.
  apt_get install --yes --no-install-recommends --no-remove "${missing[@]}" ||
    fail "the installation failed; to see why or to settle a conflict, run: apt-get install ${missing[*]}"
}
