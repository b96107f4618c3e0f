# Part of ./dev: libFuzzer on each family of parsers, one on each core.

run_fuzz() {
  local seconds=600
  if [[ ${1-} == --seconds ]]; then
    [[ ${2-} =~ ^[1-9][0-9]*$ ]] || wrong_usage "--seconds needs a number"
    seconds=$2
    shift 2
  fi
  preset=fuzz
  build=$root/build/$preset
  require_packages "${build_packages[@]}" "${test_libraries[@]}" clang-16 libclang-rt-16-dev llvm-16
  configure with-tests
  compile fuzzer fuzz_examples
  "$build/tests/fuzz_examples" "$build/corpus" >/dev/null
  cd "$build/corpus" || exit
  (($# > 0)) || set -- *
  local target
  for target; do [[ -d $target ]] || wrong_usage "there is no fuzz target '$target'"; done

  export TMPDIR=/dev/shm # The converter syncs every file that it writes.
  # shellcheck disable=SC2016  # The inner shell expands them.
  printf '%s\n' "$@" | xargs --max-procs "$jobs" -I{} sh -c '
    TROUPE_FUZZ_TARGET=$1 ../tests/fuzzer -max_total_time="$2" -timeout=20 -artifact_prefix="../finding-$1-" "$1" 2>"../$1.log" ||
      { tail -n 40 "../$1.log"; exit 1; }
    echo "$1: $(tail -n 1 "../$1.log")"' fuzz {} "$seconds" || fail "the inputs are in $build/finding-*"
}
