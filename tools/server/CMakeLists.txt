# What `infer serve` becomes. It has the same name, so that the process keeps its own.
add_executable(infer_server
  http/connection.cpp http/inflate.cpp http/message.cpp http/server.cpp
  protocols/documents.cpp protocols/gate.cpp protocols/json_body.cpp protocols/misskey.cpp
  protocols/openai.cpp protocols/picture_routes.cpp protocols/router.cpp protocols/routes.cpp
  protocols/tensor_codec.cpp protocols/tensor_routes.cpp protocols/token.cpp protocols/uploads.cpp
  service/gpu_lane.cpp service/lineup.cpp service/log.cpp service/metrics.cpp service/pictures.cpp
  service/runner.cpp service/served_model.cpp service/service.cpp service/workers.cpp
  main.cpp reloader.cpp settings.cpp)
set(folder ${CMAKE_CURRENT_BINARY_DIR}/../libexec/infer)
if(CMAKE_RUNTIME_OUTPUT_DIRECTORY)
  cmake_path(SET folder NORMALIZE ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/../libexec/infer)
endif()
set_target_properties(infer_server PROPERTIES OUTPUT_NAME infer RUNTIME_OUTPUT_DIRECTORY ${folder})
target_include_directories(infer_server PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(infer_server PRIVATE infer_frontend dependency::base64 dependency::beast
                      dependency::json dependency::prometheus dependency::threads dependency::zlib)
target_precompile_headers(infer_server PRIVATE ${common_headers})
target_link_options(infer_server PRIVATE LINKER:--as-needed)
target_compile_definitions(infer_server PRIVATE BOOST_ASIO_NO_DEPRECATED)
# The time goes in the library, and Beast and nlohmann/json are slow to optimise further.
target_compile_options(infer_server PRIVATE $<$<CONFIG:Release>:-O1>)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
             protocols/page.html protocols/openapi.json)
file(READ protocols/page.html page)
file(READ protocols/openapi.json openapi)
string(CONFIGURE "${openapi}" openapi @ONLY)
configure_file(protocols/embedded.h.in embedded.h @ONLY)
