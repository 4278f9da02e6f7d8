# shellcheck shell=bash
# What the step `libraries` does for both systems: it builds Debian's sources of the libraries into
# $prefix, and gathers their licences in $notices. The caller sets $cc, $ar and $toolchain, and
# defines `shared_library NAME VERSION SOURCE...`.
: "${cc:?}" "${ar:?}" "${toolchain:?}"
prefix=$WORK/libraries
notices=$WORK/bundle/share/doc/infer/third-party
mkdir -p "$prefix"/{bin,lib,include} "$notices" "$WORK"/{apt/lists/partial,sources}

# The host's own archives of packages, asked for sources instead.
sed 's/^Types: deb$/Types: deb-src/' /etc/apt/sources.list.d/debian.sources >"$WORK/apt/debian.sources"
apt=(apt-get -qq -o "Dir::State::Lists=$WORK/apt/lists" -o "Dir::Etc::SourceParts=$WORK/apt"
  -o Dir::Etc::SourceList=/dev/null -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= -o APT::Sandbox::User=root)
"${apt[@]}" update

# Usage: library PACKAGE COMMAND...   Runs the command in the package's source, once.
library() {
  local folder=$WORK/sources/$1
  [[ ! -f $folder/built ]] || return 0
  echo "$1"
  rm -rf "$folder"
  mkdir "$folder"
  cd "$folder" || return
  "${apt[@]}" source --only-source "$1" >log
  cd ./*/ || return
  { head -n 1 debian/changelog && cat debian/copyright; } >"$notices/$1.txt"
  "${@:2}" >>"$folder/log"
  touch "$folder/built"
}

with_cmake() {
  cmake -B out -G Ninja --toolchain "$toolchain" --install-prefix "$prefix" -DCMAKE_INSTALL_LIBDIR:PATH=lib \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DCMAKE_CXX_STANDARD=20 \
    -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF -Wno-dev -Wno-deprecated --no-warn-unused-cli "$@"
  cmake --build out --target install --parallel "$(nproc)"
}

# Usage: from_c_files NAME VERSION HEADER SOURCE...
from_c_files() {
  shared_library "$1" "$2" -O2 -Iinclude "${@:4}"
  cp "$3" "$prefix/include"
}
giflib() { from_c_files libgif 7 gif_lib.h {d,e}gif_lib.c gif{alloc,_err,_hash}.c openbsd-reallocarray.c; }
lcms() { from_c_files liblcms2 2 include/lcms2.h src/*.c; }
libcsv() { from_c_files libcsv 3 csv.h libcsv.c; }
# infer asks the demuxer's library for the decoder's functions too, so that library holds both.
webp() {
  with_cmake -DWEBP_BUILD_{ANIM_UTILS,CWEBP,DWEBP,GIF2WEBP,IMG2WEBP,VWEBP,WEBPINFO,LIBWEBPMUX,WEBPMUX,EXTRAS}=OFF
  shared_library libwebpdemux 2 -Wl,--whole-archive "$prefix"/lib/libwebp{,demux}.a -Wl,--no-whole-archive
}
zlib() {
  "$cc" -O3 -fPIC -DHAVE_UNISTD_H -c ./*.c
  "$ar" rcs "$prefix/lib/libz.a" ./*.o
  cp zlib.h zconf.h "$prefix/include"
}

# These are linked in, so that they cannot clash with a host program's own copies.
library zlib zlib
library libjpeg-turbo with_cmake -DENABLE_SHARED=OFF -DWITH_TURBOJPEG=OFF -DREQUIRE_SIMD=ON
library libpng1.6 with_cmake -DPNG_{SHARED,TESTS,EXECUTABLES}=OFF -DPNG_HARDWARE_OPTIMIZATIONS=ON
library fmtlib with_cmake -DFMT_{TEST,DOC}=OFF
library yaml-cpp with_cmake -DYAML_CPP_BUILD_{TESTS,TOOLS,CONTRIB}=OFF -DCMAKE_UNITY_BUILD=ON
library abseil with_cmake -DABSL_PROPAGATE_CXX_STD=ON "-DCMAKE_CXX_FLAGS_RELEASE=-O1 -ffile-prefix-map=$WORK="
library prometheus-cpp with_cmake -DENABLE_{PULL,PUSH,TESTING,COMPRESSION}=OFF -DUSE_THIRDPARTY_LIBRARIES=OFF

# These are loaded by the first picture that needs them.
library libwebp webp
library tiff with_cmake -DBUILD_SHARED_LIBS=ON -Dtiff-{tools,tests,contrib,docs}=OFF \
  -D{cxx,jbig,lerc,libdeflate,lzma,zstd}=OFF
library giflib giflib
library lcms2 lcms

# libcsv is under the LGPL, so users must be able to replace it, and must get its source.
library libcsv libcsv
cp /usr/share/common-licenses/LGPL-2.1 "$notices"
