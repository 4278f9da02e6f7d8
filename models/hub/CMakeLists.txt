# Models by name. Each front end takes a copy, with its own of what the library hides in base/.
infer_find_loaded(CURL curl curl/curl.h CURLINFO_RETRY_AFTER)
if(NOT INFER_CURL_SONAME)
  message(FATAL_ERROR "libcurl is missing; tools/setup installs it")
endif()
add_library(infer_hub STATIC
  architectures.cpp builder.cpp catalogue.cpp client.cpp convolutional.cpp inception.cpp locate.cpp
  name.cpp pull.cpp safetensors.cpp settings.cpp source.cpp store.cpp transfer.cpp transformer.cpp
  "$<FILTER:$<TARGET_OBJECTS:infer_objects>,INCLUDE,infer_objects.dir.*/base/>")
target_precompile_headers(infer_hub PRIVATE ${common_headers} <nlohmann/json.hpp>)
target_include_directories(infer_hub PUBLIC .. ../../runtime)
target_include_directories(infer_hub SYSTEM PRIVATE ${INFER_CURL_INCLUDE_DIR})
target_compile_definitions(infer_hub PRIVATE INFER_CURL_LIBRARY="${INFER_CURL_SONAME}")
target_compile_options(infer_hub PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(infer_hub PUBLIC infer::infer PRIVATE dependency::fmt dependency::json
                      dependency::nettle dependency::protozero dependency::threads ${CMAKE_DL_LIBS})
# Or the library would call these copies in place of its own.
target_link_options(infer_hub INTERFACE LINKER:--exclude-libs,ALL)

# Messages name the export script, which is installed there.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/models ${PROJECT_BINARY_DIR}/share/infer SYMBOLIC)
