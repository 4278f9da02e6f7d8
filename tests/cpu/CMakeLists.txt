target_sources(engine_tests PRIVATE functions_test.cpp kernels_test.cpp steps_test.cpp)

# Two proofs that AVX code stays behind its check. Sanitizers add symbols, and defeat the emulator.
if(TARGET infer_kernels_avx2 AND NOT INFER_SANITIZERS)
  foreach(set avx2 avx512)
    add_test(NAME InstructionSets.ShareNoSymbol/${set}
             COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DINSTRUCTION_SET=${set}
                     "-DOBJECTS=$<TARGET_OBJECTS:infer_kernels_${set}>"
                     -P ${CMAKE_CURRENT_SOURCE_DIR}/separate_symbols.cmake)
  endforeach()
  find_program(INFER_QEMU qemu-x86_64)
  if(INFER_QEMU)
    add_test(NAME InstructionSets.RunOnAProcessorWithoutAvx
             COMMAND ${INFER_QEMU} -cpu Nehalem $<TARGET_FILE:engine_tests>
                     --gtest_filter=Conformance.*:Passes.*)
  endif()
endif()
