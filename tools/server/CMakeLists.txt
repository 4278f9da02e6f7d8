# What `infer serve` becomes.
add_executable(infer_server ${INFER_PROGRAM_RESOURCES})
infer_add_folders(infer_server . http protocols service COLD)
set(path ${CMAKE_CURRENT_BINARY_DIR}/${INFER_SERVER_PATH})
if(CMAKE_RUNTIME_OUTPUT_DIRECTORY)
  cmake_path(SET path NORMALIZE ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${INFER_SERVER_PATH})
endif()
cmake_path(GET path PARENT_PATH folder)
cmake_path(GET path FILENAME name)
set_target_properties(infer_server PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${folder})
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
