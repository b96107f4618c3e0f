file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(simulate ${sources})
troupe_join_folders(simulate)
# Unlike the other tests, it spends much of its time in its own code.
target_compile_options(simulate PRIVATE -O1)
target_link_libraries(simulate PRIVATE troupe_actors_internals troupe_runtime_internals spdlog::spdlog)
add_test(NAME simulation COMMAND simulate 200)

# A message's kind is only a hash, so a trace finds its name among those of all structs.
file(GLOB_RECURSE headers ${PROJECT_SOURCE_DIR}/runtime/src/*.hpp ${PROJECT_SOURCE_DIR}/actors/src/*.hpp)
foreach(header IN LISTS headers)
  file(READ ${header} text)
  string(REGEX MATCHALL "struct [a-z_]+" found "${text}")
  list(APPEND struct_names ${found})
endforeach()
list(JOIN struct_names " " struct_names)
set_source_files_properties(trace.cpp PROPERTIES COMPILE_DEFINITIONS "TROUPE_STRUCT_NAMES=\"${struct_names}\"")
