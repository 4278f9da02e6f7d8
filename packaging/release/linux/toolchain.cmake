# The toolchain of the portable Linux build. $WORK is the folder that tools/release works in.
set(compiler $ENV{WORK}/compiler/bin/x86_64-conda-linux-gnu)
set(CMAKE_C_COMPILER ${compiler}-gcc)
set(CMAKE_CXX_COMPILER ${compiler}-g++)
set(CMAKE_CUDA_HOST_COMPILER ${compiler}-g++)
set(CMAKE_LIBRARY_ARCHITECTURE x86_64-linux-gnu)
list(APPEND CMAKE_PREFIX_PATH $ENV{WORK}/libraries)
set(CMAKE_CXX_FLAGS_INIT "-isystem $ENV{WORK}/libraries/include")

foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-L$ENV{WORK}/link -pthread -Wl,--exclude-libs,ALL \
-Wl,--allow-shlib-undefined -Wl,-rpath-link,$ENV{WORK}/bundle/lib/infer-libs")
endforeach()
