# What `infer serve` becomes. It has the same name, so that the process keeps its own.
add_executable(infer_server)
infer_add_folders(infer_server . http protocols service COLD)
set(folder ${CMAKE_CURRENT_BINARY_DIR}/../libexec/infer)
if(CMAKE_RUNTIME_OUTPUT_DIRECTORY)
  cmake_path(SET folder NORMALIZE ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/../libexec/infer)
endif()
set_target_properties(infer_server PROPERTIES OUTPUT_NAME infer RUNTIME_OUTPUT_DIRECTORY ${folder})
target_include_directories(infer_server PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(infer_server PRIVATE infer_frontend dependency::base64 dependency::beast
                      dependency::prometheus dependency::threads dependency::zlib)
target_link_options(infer_server PRIVATE LINKER:--as-needed)
target_compile_definitions(infer_server PRIVATE BOOST_ASIO_NO_DEPRECATED)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
             protocols/page.html protocols/openapi.json)
file(READ protocols/page.html page)
file(READ protocols/openapi.json openapi)
string(CONFIGURE "${openapi}" openapi @ONLY)
configure_file(protocols/embedded.h.in embedded.h @ONLY)
