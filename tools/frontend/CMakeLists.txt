# What the command and the server say alike: flags, exit statuses, errors and results.
add_library(infer_frontend STATIC flags.cpp general.cpp json.cpp model_name.cpp program.cpp
                                  result.cpp terminal.cpp)
target_include_directories(infer_frontend PUBLIC ..)
target_link_libraries(infer_frontend PUBLIC infer_hub infer_options PRIVATE dependency::cli)
# The time goes in the library, and CLI11 is slow to optimise further.
target_compile_options(infer_frontend PRIVATE $<$<CONFIG:Release>:-O1>)
