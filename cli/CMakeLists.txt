find_package(CLI11 REQUIRED CONFIG)
find_package(nlohmann_json REQUIRED CONFIG)
find_package(tomlplusplus REQUIRED CONFIG)

file(GLOB sources CONFIGURE_DEPENDS src/command_line/*.cpp)
add_library(troupe_command_line OBJECT ${sources})
troupe_join_folders(troupe_command_line)
# Parsing a command line takes no time, and optimising CLI11 takes a lot.
target_compile_options(troupe_command_line PRIVATE -O0)
target_include_directories(troupe_command_line PUBLIC src)
target_link_libraries(troupe_command_line PUBLIC troupe::troupe troupe::admin troupe_links_headers CLI11::CLI11)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/src/command_line/[^/]*$")
add_executable(troupe_cli ${sources})
troupe_join_folders(troupe_cli)
set_target_properties(troupe_cli PROPERTIES OUTPUT_NAME troupe)
# Arrow lies in the first folder in a prefix, and in the second in a wheel or after `troupe up`.
set_target_properties(troupe_cli PROPERTIES
  TROUPE_FINDS_ARROW ON BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/../lib/troupe;$ORIGIN/../troupe.libs")
# A sanitizer's build names the libraries that it has instrumented.
set_property(TARGET troupe_cli APPEND PROPERTY INSTALL_RPATH ${CMAKE_BUILD_RPATH})
target_link_libraries(troupe_cli PRIVATE
  troupe_command_line
  nlohmann_json::nlohmann_json OpenSSL::Crypto TBB::tbb)
# Header-only, so that hosts need no library for it.
target_include_directories(troupe_cli SYSTEM PRIVATE $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)
target_include_directories(troupe_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_custom_command(TARGET troupe_cli POST_BUILD COMMAND troupe_cli manual man > troupe.1 BYPRODUCTS troupe.1)
install(TARGETS troupe_cli)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/troupe.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES shell/troupe.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME troupe)
install(FILES shell/troupe.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(FILES shell/troupe.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions RENAME _troupe)

# What `completion` and `new` write is compiled in, since the executable is copied to other hosts by itself.
foreach(path shell/troupe.bash shell/troupe.fish shell/troupe.zsh starter/CMakeLists.txt ../examples/primes.cpp
             ../examples/primes.py)
  cmake_path(GET path FILENAME name)
  file(READ ${path} text)
  file(CONFIGURE OUTPUT embedded/${name}.inc CONTENT "R\"text(@text@)text\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
endforeach()

# The dashboard's page is compiled in, as one string.
foreach(part style.css elements.js timeline.js job.js views.js main.js page.html)
  cmake_path(GET part STEM name)
  file(READ src/dashboard/page/${part} dashboard_${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/dashboard/page/${part})
endforeach()
string(CONFIGURE "${dashboard_page}" dashboard_page @ONLY)
file(CONFIGURE OUTPUT dashboard/page.inc CONTENT "R\"page(@dashboard_page@)page\"\n" @ONLY)
