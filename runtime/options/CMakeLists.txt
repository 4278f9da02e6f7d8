# The library and each front end take a copy, so it uses no more than the public headers.
add_library(infer_options STATIC option.cpp presets.cpp table.cpp values.cpp ../base/text.cpp)
target_include_directories(infer_options PUBLIC .. ../include)
target_link_libraries(infer_options PUBLIC dependency::fmt)
target_compile_options(infer_options PRIVATE $<$<CONFIG:Release>:-O1>)
