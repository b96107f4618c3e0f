find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind 3 REQUIRED CONFIG)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(troupe_python NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
troupe_join_folders(troupe_python)
target_link_libraries(troupe_python PRIVATE troupe::troupe troupe_worker_headers)
# Torch brings its own copies of fmt and others, which must not meet these.
target_link_options(troupe_python PRIVATE LINKER:--exclude-libs,ALL)

# With this folder on PYTHONPATH, the package runs from its sources.
set(package ${CMAKE_CURRENT_BINARY_DIR}/troupe)
set_target_properties(troupe_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB parts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/troupe troupe/*)
list(REMOVE_ITEM parts __pycache__)
foreach(part IN LISTS parts)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/troupe/${part} ${package}/${part} SYMBOLIC)
endforeach()

if(SKBUILD)
  set_target_properties(troupe_python PROPERTIES TROUPE_FINDS_ARROW ON INSTALL_RPATH $ORIGIN/../troupe.libs)
  set_property(TARGET troupe_cli APPEND PROPERTY INSTALL_RPATH
    $ORIGIN/../lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages/troupe.libs)
  install(TARGETS troupe_python DESTINATION troupe COMPONENT wheel)
  install(TARGETS troupe_cli DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
endif()

# For auditwheel, which puts the libraries in that folder, but cannot know what Graphviz loads as it runs.
if(SKBUILD AND TROUPE_CARRY_PLUGINS)
  cmake_path(REPLACE_FILENAME TROUPE_gvc_LIBRARY graphviz OUTPUT_VARIABLE plugins)
  foreach(name core dot_layout pango)
    file(REAL_PATH ${plugins}/libgvplugin_${name}.so.6 plugin)
    install(PROGRAMS ${plugin} DESTINATION troupe.libs/graphviz RENAME libgvplugin_${name}.so.6 COMPONENT wheel)
  endforeach()
endif()
