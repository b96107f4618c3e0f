file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(simulate ${sources})
troupe_join_folders(simulate)
# Unlike the other tests, it spends much of its time in its own code.
target_compile_options(simulate PRIVATE -O1)
target_link_libraries(simulate PRIVATE test_inside_actors test_inside_runtime)
add_test(NAME simulation COMMAND simulate 200)
add_test(NAME simulated_joins COMMAND simulate --joins 1000)
