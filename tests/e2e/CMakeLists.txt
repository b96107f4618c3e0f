foreach(program scenarios object_scenarios dag_scenarios)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE troupe::dag)
endforeach()
