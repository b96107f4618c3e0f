foreach(release 0.1 0.2)
  file(GLOB sources CONFIGURE_DEPENDS ${release}/programs/*.cpp)
  add_executable(written_for_${release} ${sources})
  troupe_join_folders(written_for_${release})
  target_link_libraries(written_for_${release} PRIVATE troupe::troupe)
endforeach()

add_executable(test_stored_structs stored_structs.cpp)
target_link_libraries(test_stored_structs PRIVATE
  test_support test_inside_runtime test_inside_data test_inside_graphengine)
add_test(NAME stored_structs COMMAND test_stored_structs)
