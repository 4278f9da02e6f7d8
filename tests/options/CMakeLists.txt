add_infer_test(options_tests manual_test.cpp values_test.cpp
               ../../tools/infer/arguments.cpp ../../tools/frontend/general.cpp
               ../../tools/frontend/terminal.cpp ../../tools/server/settings.cpp)
target_include_directories(options_tests PRIVATE ../../models ../../tools)
target_compile_definitions(options_tests PRIVATE PROJECT_FOLDER="${PROJECT_SOURCE_DIR}")
