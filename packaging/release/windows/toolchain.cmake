# The toolchain of the Windows build. $WORK is the folder that tools/release works in.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
# Use Debian's build of this compiler. Others assume a stack that is aligned for AVX, and crash.
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-posix)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)
set(CMAKE_CUDA_HOST_COMPILER g++)  # nvcc only preprocesses with it.
set(CMAKE_CROSSCOMPILING_EMULATOR wine)
set(CMAKE_CXX_FLAGS_INIT "-isystem $ENV{WORK}/mended")

cmake_path(SET prefix NORMALIZE $ENV{WORK}/libraries)
set(CMAKE_FIND_ROOT_PATH ${prefix} /usr/x86_64-w64-mingw32 $ENV{WORK}/host)
list(APPEND CMAKE_PREFIX_PATH ${prefix})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(CMAKE_LIBRARY_ARCHITECTURE x86_64-linux-gnu)  # Where Debian's CMake package of Boost expects to lie.
