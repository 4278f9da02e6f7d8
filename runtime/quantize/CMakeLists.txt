# Only the command calibrates, so this stays out of the shared library.
add_library(infer_quantize STATIC EXCLUDE_FROM_ALL)
infer_add_folders(infer_quantize .)
target_link_libraries(infer_quantize PUBLIC infer::infer infer_private_headers)
