include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/troupe)

install(TARGETS troupe EXPORT troupe)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(EXPORT troupe NAMESPACE troupe:: FILE troupe-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(troupe-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/troupe-config.cmake cmake/troupe-dependencies.cmake
              ${PROJECT_BINARY_DIR}/troupe-config-version.cmake
        DESTINATION ${package_folder})
