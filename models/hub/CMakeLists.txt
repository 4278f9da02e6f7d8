infer_add_shared_library(infer_hub hub)
infer_add_folders(infer_hub . COLD)
target_include_directories(infer_hub PRIVATE ..)
target_include_directories(infer_hub SYSTEM PRIVATE ${INFER_CURL_INCLUDE_DIR})
target_compile_definitions(infer_hub PRIVATE INFER_CURL_LIBRARY="${INFER_CURL_SONAME}")
target_link_libraries(infer_hub PUBLIC infer::infer PRIVATE infer_private_headers dependency::fmt)
get_target_property(library_folder infer LIBRARY_OUTPUT_DIRECTORY)
set_target_properties(infer_hub PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${library_folder}
                                           INSTALL_RPATH $ORIGIN)

# Messages name the export script, which is installed there.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/models ${PROJECT_BINARY_DIR}/share/infer SYMBOLIC)
