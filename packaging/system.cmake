# How the build differs between Linux and Windows.

if(WIN32)
  set(INFER_OS windows)
  set(INFER_OS_LIBRARIES synchronization ws2_32)
  set(INFER_PROGRAM_RESOURCES ${PROJECT_SOURCE_DIR}/runtime/base/os/windows/program.rc)
  set(INFER_CONSTANTS_SECTION .rdata)
  # Windows finds DLLs only beside the program, so everything lies in bin.
  set(INFER_CUDA_SUBFOLDER .)
  set(INFER_SERVER_PATH ./infer-server)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  set(INFER_LIBRARY_OPTIONS LINKER:--exclude-libs,ALL)
  enable_language(RC)
  add_compile_definitions(_WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN NOGDI)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wa,-mbig-obj>)
  add_link_options(LINKER:--stack,8388608)  # As much as Linux gives.
else()
  set(INFER_OS linux)
  set(INFER_OS_LIBRARIES ${CMAKE_DL_LIBS})
  set(INFER_CONSTANTS_SECTION .rodata)
  set(INFER_CUDA_SUBFOLDER infer-cuda)
  # From the command's folder. It has the same name, so that the process keeps its own.
  set(INFER_SERVER_PATH ../libexec/infer/infer)
  # A library is never unloaded, since its tables are never freed and its threads may outlive dlclose.
  set(INFER_LIBRARY_OPTIONS LINKER:-z,nodelete LINKER:-Bsymbolic-functions LINKER:--as-needed)
endif()
