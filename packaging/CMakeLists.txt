# The installed tree. Its parts find each other by relative paths, so it can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

foreach(target infer_headers infer_engine_static infer_engine infer infer_hub)
  if(TARGET ${target})
    install(TARGETS ${target} EXPORT infer ARCHIVE COMPONENT development
            RUNTIME COMPONENT runtime LIBRARY COMPONENT runtime NAMELINK_COMPONENT development
            INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  endif()
endforeach()
set(library_folder $<IF:$<PLATFORM_ID:Windows>,${CMAKE_INSTALL_BINDIR},${CMAKE_INSTALL_LIBDIR}>)
if(TARGET infer_decoder)
  install(TARGETS infer_decoder DESTINATION ${library_folder} COMPONENT runtime)
endif()
if(INFER_HAS_CUDA)
  install(TARGETS infer_cuda infer_probe DESTINATION ${library_folder}/${INFER_CUDA_SUBFOLDER}
          COMPONENT runtime)
endif()

if(INFER_BUNDLE)
  install(DIRECTORY ${INFER_BUNDLE}/ DESTINATION . COMPONENT runtime)
  set_target_properties(infer infer_decoder PROPERTIES INSTALL_RPATH $ORIGIN/infer-libs)
endif()

set(doc_folder ${CMAKE_INSTALL_DATADIR}/doc/infer)
install(FILES ../LICENSE ../NOTICE DESTINATION ${doc_folder} COMPONENT runtime)
# The name under which Debian's tools look for it.
install(FILES ../NOTICE RENAME copyright DESTINATION ${doc_folder} COMPONENT manual)

install(DIRECTORY ../runtime/include/infer TYPE INCLUDE COMPONENT development)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/infer)
install(EXPORT infer FILE inferConfig.cmake NAMESPACE infer:: DESTINATION ${package_folder}
        COMPONENT development)
write_basic_package_version_file(inferConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/inferConfigVersion.cmake DESTINATION ${package_folder}
        COMPONENT development)
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
function(add_pkg_config target name libraries)
  if(TARGET ${target})
    configure_file(infer.pc.in ${name}.pc @ONLY)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc COMPONENT development
            DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
  endif()
endfunction()
add_pkg_config(infer_engine infer-engine -linfer_engine)
add_pkg_config(infer_engine_static infer-engine-static "-linfer_engine_static -pthread -ldl")
add_pkg_config(infer infer -linfer)
add_pkg_config(infer_hub infer-hub "-linfer_hub -linfer")

if(TARGET infer_command)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(infer_command PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
  install(TARGETS infer_command COMPONENT runtime)
  cmake_path(GET INFER_SERVER_PATH PARENT_PATH bin_to_server)
  cmake_path(SET server_folder NORMALIZE ${CMAKE_INSTALL_BINDIR}/${bin_to_server})
  file(RELATIVE_PATH server_to_lib ${CMAKE_INSTALL_FULL_BINDIR}/${bin_to_server}
       ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(infer_server PROPERTIES INSTALL_RPATH $ORIGIN/${server_to_lib})
  install(TARGETS infer_server DESTINATION ${server_folder} COMPONENT runtime)
  file(GLOB export_scripts CONFIGURE_DEPENDS ../models/*.py)
  install(FILES ${export_scripts}
          DESTINATION ${CMAKE_INSTALL_DATADIR}/infer COMPONENT runtime)
  install(FILES completion.bash RENAME infer COMPONENT manual
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  install(DIRECTORY ../docs DESTINATION ${doc_folder} COMPONENT manual)
  install(FILES ../CHANGELOG.md DESTINATION ${doc_folder} COMPONENT manual)
endif()

if(TARGET infer_command AND NOT CMAKE_CROSSCOMPILING)
  add_custom_command(
    OUTPUT infer.1
    COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:infer_command> -DVERSION=${PROJECT_VERSION}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/manual.cmake
    DEPENDS infer_command infer_server infer.1.in manual.cmake)
  add_custom_target(infer_manual ALL DEPENDS infer.1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/infer.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1
          COMPONENT manual)
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT INFER_ENGINE_ONLY AND NOT WIN32)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_PACKAGE_CONTACT "The infer maintainers")
  set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
  set(CPACK_PACKAGE_FILE_NAME infer-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_BINARY_DIR}/debian.cmake)
  set(CPACK_STRIP_FILES ON)
  get_property(codec_files GLOBAL PROPERTY INFER_CODEC_FILES)
  file(READ debian.cmake.in template)
  string(CONFIGURE "${template}" script @ONLY)
  file(GENERATE OUTPUT debian.cmake CONTENT "${script}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS debian.cmake.in)
  include(CPack)
endif()
