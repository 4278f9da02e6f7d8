# shellcheck shell=bash disable=SC2154
# Builds libraries from Debian's sources. The caller sets $toolchain, a CMake file, and three folders:
# $sources to build in, $prefix to install in, and $notices for the licences.

mkdir -p "$prefix"/{lib,include} "$notices" "$sources" "$WORK/apt/lists/partial"

# The host's own lists of packages, asked for sources instead.
sed 's/^Types: deb$/Types: deb-src/' /etc/apt/sources.list.d/debian.sources >"$WORK/apt/debian.sources"
apt=(apt-get -qq -o "Dir::State::Lists=$WORK/apt/lists" -o "Dir::Etc::SourceParts=$WORK/apt"
  -o Dir::Etc::SourceList=/dev/null -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= -o APT::Sandbox::User=root)
"${apt[@]}" update

# Usage: library PACKAGE COMMAND...   Runs the command in the package's source, once.
library() {
  local folder=$sources/$1
  [[ ! -f $folder/built ]] || return 0
  echo "$1"
  mkdir -p "$folder"
  cd "$folder" || return
  "${apt[@]}" source "$1" >/dev/null
  cd ./*/ || return
  { head -n 1 debian/changelog && cat debian/copyright; } >"$notices/$1.txt"
  "${@:2}" >"$folder/log"
  touch "$folder/built"
}

with_cmake() {
  cmake -B out -G Ninja --toolchain "$toolchain" --install-prefix "$prefix" -DCMAKE_INSTALL_LIBDIR:PATH=lib \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DCMAKE_CXX_STANDARD=20 \
    -DCMAKE_INSTALL_RPATH=\$ORIGIN -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF -Wno-dev -Wno-deprecated "$@"
  cmake --build out --target install --parallel "$(nproc)"
}
