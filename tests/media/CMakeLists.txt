add_library(infer_test_pictures OBJECT ../support/animations.cpp ../support/pictures.cpp)
target_link_libraries(infer_test_pictures PUBLIC infer_test_support)

add_infer_test(picture_tests animation_test.cpp bitmaps_test.cpp confinement_test.cpp
               decode_test.cpp ../../runtime/pictures/media/confined/sandbox.cpp
               ../c/c_test.cpp ../config/config_test.cpp ../engine/embedding_test.cpp
               ../moderation/moderator_test.cpp ../vision/classifier_test.cpp
               ../vision/preprocess_test.cpp)
target_link_libraries(picture_tests PRIVATE infer_test_pictures dependency::seccomp)
add_dependencies(picture_tests infer_decoder)
get_property(codecs GLOBAL PROPERTY INFER_FOUND_CODECS)
foreach(codec IN LISTS codecs)
  target_compile_definitions(picture_tests PRIVATE INFER_${codec}_LIBRARY="${INFER_${codec}_SONAME}")
  target_include_directories(picture_tests SYSTEM PRIVATE ${INFER_${codec}_INCLUDE_DIR})
endforeach()
