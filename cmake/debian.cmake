# The Debian package, which `cpack` makes.

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The troupe maintainers")
set(CPACK_PACKAGE_DESCRIPTION "The troupe command, and the headers and libraries for programs in C++.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${PROJECT_BINARY_DIR}/lib/troupe)

# The modules are static libraries, so a program links all that troupe-dependencies.cmake finds.
set(needed
  g++ libcaf-dev libcapnp-dev libfmt-dev libgraphviz-dev liblzma-dev
  libsimdjson-dev libsqlite3-dev libssl-dev libtbb-dev libxxhash-dev zlib1g-dev fonts-dejavu-core tzdata)
list(JOIN needed ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "cmake, make, openssh-client")

include(CPack)
