add_infer_test(options_tests infer_frontend .)
target_sources(options_tests PRIVATE ../../tools/infer/arguments.cpp ../../tools/server/settings.cpp)
target_compile_definitions(options_tests PRIVATE PROJECT_FOLDER="${PROJECT_SOURCE_DIR}")
