# What the other scripts share. They source this file, which moves to the project's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# install_packages NAME...: installs those of the Debian packages that are missing.
install_packages() {
  local missing=() root=() name
  for name in "$@"; do
    if [[ $(dpkg-query -W -f='${db:Status-Status}' "$name" 2>/dev/null) != installed ]]; then
      missing+=("$name")
    fi
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || root=(sudo)
  echo "installing ${missing[*]}"
  "${root[@]}" apt-get update -qq
  "${root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}"
}

# install_toolchain [NAME...]: what the C++ build needs, and any other packages.
install_toolchain() {
  install_packages cmake ninja-build clang-22 lld-22 liblld-22-dev libmlir-22-dev mlir-22-tools \
    llvm-22-dev llvm-22-tools libgtest-dev libgmock-dev nlohmann-json3-dev zlib1g-dev \
    libzstd-dev libdeflate-dev libxxhash-dev libcli11-dev libeigen3-dev "$@"
}

# A script may choose another folder for `configure` and `build`.
build_folder=build

# configure [NAME=VALUE...]: runs CMake unless the build folder already has these settings.
configure() {
  local stale=0 setting
  [[ -f $build_folder/build.ninja ]] || stale=1
  for setting in "$@"; do
    ((stale)) || grep -qxF "$setting" <(sed 's/:[A-Z]*=/=/' "$build_folder/CMakeCache.txt") ||
      stale=1
  done
  ((stale)) || return 0
  # Not the environment's CXX: code that uses MLIR has to be built by the compiler that built it.
  env -u CC -u CXX cmake -S . -B "$build_folder" -G Ninja --log-level=WARNING "${@/#/-D}"
}

# build [TARGET...]: one job for each core, because a file that includes MLIR needs much memory.
build() {
  ninja -C "$build_folder" -j "$(nproc)" "$@"
}
