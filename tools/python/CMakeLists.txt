if(WIN32)
  include(${PROJECT_SOURCE_DIR}/third_party/python_for_windows.cmake)
else()
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 3 CONFIG REQUIRED)

# Our warnings are not for nanobind's own sources.
get_directory_property(our_options COMPILE_OPTIONS)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")
nanobind_add_module(_native STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN infer module.cpp)
infer_add_folders(_native .)
target_compile_options(_native PRIVATE ${our_options})
target_link_libraries(_native PRIVATE infer_frontend)
# With a RUNPATH, the loader would pass over the interpreter's own folder, and so give a conda
# environment the system's older libstdc++.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL
                    $<$<PLATFORM_ID:Linux>:LINKER:--disable-new-dtags>)

# The build tree has a whole package too, for PYTHONPATH=build/python.
set(package ${PROJECT_BINARY_DIR}/python/infer)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package}
                                         INSTALL_RPATH $ORIGIN/lib)
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS infer/*.py infer/*.pyi infer/bulk infer/onnxruntime infer/py.typed)
foreach(source IN LISTS sources ITEMS ${PROJECT_BINARY_DIR}/bin)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS _native DESTINATION . COMPONENT python)
endif()
