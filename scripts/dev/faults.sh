# Part of ./dev: the long runs of the end-to-end tests.

# run_long_test FILE
run_long_test() {
  require_packages "${build_packages[@]}" "${test_libraries[@]}" "${test_tools[@]}"
  configure with-tests
  compile troupe_cli chaos_scenarios cluster_scenarios serving_scenarios
  TROUPE_BUILD=$build "$python" -m pytest --capture=no "$root/tests/e2e/$1"
}

run_chaos() {
  export TROUPE_CHAOS_FAULTS=200 TROUPE_CHAOS_SEED=$RANDOM
  while (($# > 0)); do
    [[ ${2-} =~ ^[0-9]+$ ]] || wrong_usage "$1 needs a number"
    case $1 in
      --faults) TROUPE_CHAOS_FAULTS=$2 ;;
      --seed) TROUPE_CHAOS_SEED=$2 ;;
      *) wrong_usage "chaos takes --faults N and --seed N" ;;
    esac
    shift 2
  done
  ((EUID == 0)) || fail "chaos makes hosts in namespaces, which takes root"
  say "seed $TROUPE_CHAOS_SEED"
  run_long_test test_chaos.py
}

run_soak() {
  [[ "$*" =~ ^(--minutes ([1-9][0-9]*))?$ ]] || wrong_usage "soak takes --minutes N"
  TROUPE_SOAK_MINUTES=${2-30} run_long_test test_soak.py
}
