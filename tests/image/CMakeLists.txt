add_library(infer_test_pictures OBJECT ../support/pictures.cpp)
target_link_libraries(infer_test_pictures PUBLIC infer_test_support)

add_infer_test(picture_tests decode_test.cpp preprocess_test.cpp ../config/config_test.cpp
               ../engine/classifier_test.cpp)
target_link_libraries(picture_tests PRIVATE infer_test_pictures)
