# What the command and the server say alike: flags, exit statuses, errors and results.
add_library(infer_frontend STATIC)
infer_add_folders(infer_frontend . COLD EXCEPT flags.cpp)
target_sources(infer_frontend PRIVATE flags.cpp)  # Apart, so that Python's module gets no CLI11.
target_include_directories(infer_frontend PUBLIC ..)
target_link_libraries(infer_frontend PUBLIC infer::hub infer_private_headers dependency::fmt
                      PRIVATE dependency::cli)
