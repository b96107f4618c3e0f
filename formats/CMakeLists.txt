find_package(FastFloat REQUIRED CONFIG)
include(${PROJECT_SOURCE_DIR}/cmake/arrow.cmake)

troupe_module(formats USES runtime LAYER base LIBRARIES
  LibLZMA::LibLZMA simdjson::simdjson ${CMAKE_DL_LIBS} $<BUILD_INTERFACE:FastFloat::fast_float>)

# The module's name holds a hash of its interface, so a program never loads one that it does not fit.
set(interface include/troupe/detail/formats/array.hpp include/troupe/detail/formats/arrow_module.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${interface})
foreach(header IN LISTS interface)
  file(MD5 ${CMAKE_CURRENT_SOURCE_DIR}/${header} hash)
  string(APPEND hashes ${hash})
endforeach()
string(MD5 hash ${hashes})
string(SUBSTRING ${hash} 0 8 hash)
file(CONFIGURE OUTPUT arrays/module_name.hpp
     CONTENT "#pragma once\n#define TROUPE_ARROW_MODULE \"libtroupe_tables_@hash@.so\"\n" @ONLY)

# All that includes Arrow. It is loaded at first use, and lies in one folder with Arrow's libraries.
file(GLOB sources CONFIGURE_DEPENDS arrow/*.cpp)
set(built_folder ${PROJECT_BINARY_DIR}/lib/troupe)
add_library(troupe_arrow MODULE ${sources} src/arrays/array.cpp src/arrays/c_data.cpp)
troupe_join_folders(troupe_arrow)
set_target_properties(troupe_arrow PROPERTIES
  OUTPUT_NAME troupe_tables_${hash} LIBRARY_OUTPUT_DIRECTORY ${built_folder} CXX_VISIBILITY_PRESET hidden
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ${Arrow_FOUND})
target_include_directories(troupe_arrow PRIVATE include ${PROJECT_SOURCE_DIR}/runtime/include)
target_compile_definitions(troupe_arrow PRIVATE "TROUPE_ARROW_FILE_SYSTEMS=\"${arrow_file_systems}\"")
target_compile_definitions(troupe_arrow PRIVATE FMT_HEADER_ONLY)
target_link_libraries(troupe_arrow PRIVATE troupe_deps::arrow ${CMAKE_DL_LIBS})
target_link_options(troupe_arrow PRIVATE LINKER:--gc-sections)
target_compile_options(troupe_arrow PRIVATE -ffunction-sections)
file(COPY ${arrow_files} DESTINATION ${built_folder})

if(SKBUILD)
  install(TARGETS troupe_arrow DESTINATION troupe.libs COMPONENT wheel)
  install(FILES ${arrow_files} DESTINATION troupe.libs COMPONENT wheel)
else()
  install(TARGETS troupe_arrow DESTINATION lib/troupe)
  install(FILES ${arrow_files} DESTINATION lib/troupe)
endif()

# A program finds the module where it was linked, as it would a shared library.
# troupe's own installed programs set TROUPE_FINDS_ARROW, and a relative path.
set(is_wanted $<NOT:$<BOOL:$<TARGET_PROPERTY:TROUPE_FINDS_ARROW>>>)
target_link_options(troupe_formats INTERFACE
  $<BUILD_INTERFACE:$<${is_wanted}:LINKER:-rpath=${built_folder}>>
  $<INSTALL_INTERFACE:LINKER:-rpath=$<INSTALL_PREFIX>/lib/troupe>)
add_dependencies(troupe_formats troupe_arrow)
