# Part of ./dev: many simulated runs, on every core, or one run in detail.

run_simulate() {
  local runs=100000
  case "$#:${1-}" in
    0:) ;;
    2:--runs) runs=$2 ;;
    2:--replay | 2:--nodes | 2:--joins) ;;
    *) wrong_usage "simulate takes --runs N, --replay NUMBER, --nodes N or --joins N" ;;
  esac
  [[ ${2-0} =~ ^[0-9]+$ ]] || wrong_usage "$1 needs a number, but got '$2'"
  require_packages "${build_packages[@]}" "${test_libraries[@]}"
  configure with-tests
  compile simulate
  if [[ ${1---runs} != --runs ]]; then exec "$build/tests/simulate" "$@"; fi

  local share=$(((runs + jobs - 1) / jobs))
  seq 0 "$share" $((runs - 1)) | xargs --max-procs "$jobs" --max-args 1 "$build/tests/simulate" "$share" || exit 1
}
