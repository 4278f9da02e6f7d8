# The server, and the policy and results that the command shares with it.
add_library(infer_server STATIC
  http.cpp
  documents.cpp gpu_lane.cpp inflate.cpp json.cpp log.cpp message.cpp metrics.cpp
  picture_routes.cpp policy.cpp policy_file.cpp result.cpp routes.cpp runner.cpp served_model.cpp
  server.cpp service.cpp tensor_codec.cpp tensor_routes.cpp text.cpp token.cpp uploads.cpp
  workers.cpp)
target_include_directories(infer_server PUBLIC .. PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(infer_server PUBLIC infer::infer dependency::fmt dependency::json
                      PRIVATE dependency::beast dependency::threads dependency::zlib)
set_source_files_properties(http.cpp PROPERTIES COMPILE_DEFINITIONS BOOST_ASIO_NO_DEPRECATED)
# The time goes in the library, and Beast and nlohmann/json are slow to optimise further.
target_compile_options(infer_server PRIVATE $<$<CONFIG:Release>:-O1>)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html openapi.json)
file(READ page.html page)
file(READ openapi.json openapi)
string(CONFIGURE "${openapi}" openapi @ONLY)
configure_file(embedded.h.in embedded.h @ONLY)
