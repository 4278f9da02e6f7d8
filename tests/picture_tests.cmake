# The tests from a picture's bytes to its labels, and those of the command.

find_package(ZLIB REQUIRED)  # For its CRC-32. It comes with libpng.

add_library(infer_test_pictures OBJECT support/pictures.cpp)
target_link_libraries(infer_test_pictures PUBLIC infer_test_support)

add_infer_test(picture_test image/decode_test.cpp image/preprocess_test.cpp config/config_test.cpp
               engine/classifier_test.cpp)
target_link_libraries(picture_test PRIVATE infer_test_pictures ZLIB::ZLIB)

add_infer_test(command_test command/command_test.cpp command/ordered_map_test.cpp
               support/command.cpp)
target_link_libraries(command_test PRIVATE infer_test_pictures)
target_include_directories(command_test PRIVATE ${PROJECT_SOURCE_DIR}/tools/infer)
target_compile_definitions(command_test
                           PRIVATE INFER_COMMAND_FOLDER="$<TARGET_FILE_DIR:infer_command>")
add_dependencies(command_test infer_command)

if(INFER_SHARED_DATA)
  target_sources(command_test PRIVATE command/shared_data_test.cpp)
  set_source_files_properties(command/shared_data_test.cpp PROPERTIES
                              COMPILE_DEFINITIONS INFER_SHARED_DATA="${INFER_SHARED_DATA}")
endif()
