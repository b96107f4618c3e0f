# No one executable has every message, so a tool that has them all derives the version for the others.
add_executable(derive_protocol_version derive.cpp)
set_target_properties(derive_protocol_version PROPERTIES
  TROUPE_DERIVES_PROTOCOL_VERSION ON RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(derive_protocol_version PRIVATE -O0)
target_link_libraries(derive_protocol_version PRIVATE troupe_actors troupe_links troupe_protocol_headers)
set_property(TARGET derive_protocol_version PROPERTY LINK_LIBRARY_OVERRIDE WHOLE_ARCHIVE troupe_actors troupe_links troupe_runtime)

file(GLOB schemas CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtime/schema/*.capnp)
add_custom_command(OUTPUT version.cpp COMMAND derive_protocol_version version.cpp ${schemas}
                   DEPENDS derive_protocol_version ${schemas})
add_library(troupe_protocol_version STATIC ${CMAKE_CURRENT_BINARY_DIR}/version.cpp)
set_target_properties(troupe_protocol_version PROPERTIES EXPORT_NAME protocol_version)
install(TARGETS troupe_protocol_version EXPORT troupe)

# Only what is linked needs it. The modules are static libraries, which must not wait for the tool.
set(is_static "$<STREQUAL:$<TARGET_PROPERTY:TYPE>,STATIC_LIBRARY>")
set(is_tool "$<BOOL:$<TARGET_PROPERTY:TROUPE_DERIVES_PROTOCOL_VERSION>>")
target_link_libraries(troupe_runtime INTERFACE
  "$<BUILD_INTERFACE:$<$<NOT:$<OR:${is_static},${is_tool}>>:troupe_protocol_version>>"
  $<INSTALL_INTERFACE:troupe::protocol_version>)
