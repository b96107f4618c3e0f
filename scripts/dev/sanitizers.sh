# Part of ./dev: what the presets asan and tsan need besides their flags.

# The thread sanitizer cannot see CAF's and TBB's atomics unless they are compiled with it, and would report
# every hand-off. The preset's programs look for them in this folder.
build_instrumented_libraries() {
  local folder=$build/instrumented
  [[ ! -e $folder/complete ]] || return 0
  say "building CAF and TBB with the thread sanitizer in $folder"
  rm -rf "$folder"
  mkdir -p "$folder"/{lib,lists/partial,caf,tbb}
  # shellcheck disable=SC2016  # apt expands them.
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Identifier: Packages' |
    grep -E ' (main|universe)$' | sort -u >"$folder/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$folder/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$folder/lists" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=)
  "${apt[@]}" update
  (cd "$folder" && "${apt[@]}" source --download-only --tar-only actor-framework onetbb)
  tar -xf "$folder"/actor-framework_*.orig.tar.* -C "$folder/caf" --strip-components 1
  tar -xf "$folder"/onetbb_*.orig.tar.* -C "$folder/tbb" --strip-components 1

  local common=(-G Ninja --log-level=ERROR -Wno-dev -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_COMPILER_LAUNCHER=ccache
    "-DCMAKE_CXX_FLAGS_RELEASE=-O1 -g1 -DNDEBUG -w -include limits -fsanitize=thread")
  cmake -S "$folder/caf" -B "$folder/caf/build" "${common[@]}" -DCAF_NO_{EXAMPLES,UNIT_TESTS,TOOLS,PYTHON,OPENCL}=ON
  cmake -S "$folder/tbb" -B "$folder/tbb/build" "${common[@]}" -DTBB_{TEST,STRICT,ENABLE_IPO}=OFF -DTBBMALLOC_BUILD=OFF
  cmake --build "$folder/caf/build" --parallel "$jobs"
  cmake --build "$folder/tbb/build" --parallel "$jobs" --target tbb
  find "$folder"/{caf,tbb}/build \( -name 'libcaf_*.so.*' -o -name 'libtbb.so.*' \) -exec cp -P {} "$folder/lib" \;
  touch "$folder/complete"
}

# A node or a worker may fail without failing a test, so every process reports into one folder.
start_sanitizer_reports() {
  rm -rf "$build/reports"
  mkdir "$build/reports"
  # Some tests crash on purpose, and expect the signal.
  local options="log_path='$build/reports/report':handle_segv=0:handle_sigbus=0:handle_sigfpe=0"
  # A library that a program opens has troupe's globals too, so only those that differ in size are reported.
  export ASAN_OPTIONS=$options:allocator_may_return_null=1:detect_odr_violation=1
  # Under GCC only the summary of undefined behaviour reaches the folder. The rest goes to standard error.
  export UBSAN_OPTIONS=$options:print_stacktrace=1:print_summary=1
  export LSAN_OPTIONS="suppressions='$root/tests/support/leaks.txt':print_suppressions=0"
  export TSAN_OPTIONS=$options:allocator_may_return_null=1:atexit_sleep_ms=0:suppressions="'$root/tests/support/races.txt'"
}

has_no_sanitizer_reports() {
  ! grep -r -E '^SUMMARY|runtime error' "$build/reports" >&2
}
