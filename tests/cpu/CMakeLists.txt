target_sources(engine_tests PRIVATE ../support/narrow_sets.cpp)

# It takes the names and the flags of the lowest instruction set, whose other kernels it calls.
if(TARGET infer_kernels_neon)
  set(lowest infer_kernels_neon)
else()
  set(lowest infer_kernels_baseline)
endif()
add_library(infer_test_emulation OBJECT ../support/emulated_products.cpp)
target_include_directories(infer_test_emulation PRIVATE .. ${PROJECT_SOURCE_DIR}/runtime)
target_compile_definitions(infer_test_emulation
                           PRIVATE $<TARGET_PROPERTY:${lowest},COMPILE_DEFINITIONS>)
target_compile_options(infer_test_emulation PRIVATE -O1)
target_link_libraries(infer_test_emulation PRIVATE dependency::eigen)
target_link_libraries(engine_tests PRIVATE infer_test_emulation)

# Two proofs that AVX code stays behind its check. Sanitizers add symbols, and defeat the emulator.
if(TARGET infer_kernels_avx2 AND NOT INFER_SANITIZERS)
  foreach(set avx2 avx512)
    add_test(NAME InstructionSets.ShareNoSymbol/${set}
             COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DINSTRUCTION_SET=${set}
                     "-DOBJECTS=$<TARGET_OBJECTS:infer_kernels_${set}>"
                     -P ${CMAKE_CURRENT_SOURCE_DIR}/separate_symbols.cmake)
  endforeach()
  find_program(INFER_QEMU qemu-x86_64)
  if(INFER_QEMU AND NOT WIN32)
    add_test(NAME InstructionSets.RunOnAProcessorWithoutAvx
             COMMAND ${INFER_QEMU} -cpu Nehalem $<TARGET_FILE:engine_tests>
                     --gtest_filter=Conformance.*:Passes.*)
  endif()
endif()
