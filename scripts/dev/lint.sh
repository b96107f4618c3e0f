# Part of ./dev: formatters and linters. All of them run, so that one pass shows every finding.

python_tools=(ruff==0.17.8 mypy==2.5.0 numpy==2.4.6 starlette==1.11.2 types-PyYAML==6.0.12.20261230)

install_python_tools() {
  tools=$cache/lint/$(IFS=- && echo "${python_tools[*]//==/-}")
  [[ ! -e $tools/complete ]] || return 0
  say "installing ${python_tools[*]} in $tools"
  "$python" -m venv --clear "$tools"
  "$tools/bin/python" -m pip install --quiet "${python_tools[@]}"
  touch "$tools/complete"
}

# list_sources PATHSPEC... sets `sources`, to files not yet committed too.
list_sources() {
  local file
  sources=()
  while IFS= read -r -d '' file; do
    if [[ -f $file ]]; then sources+=("$file"); fi
  done < <(git ls-files -z --cached --others --exclude-standard -- "$@")
  ((${#sources[@]} > 0)) || fail "git lists no file for $*; lint needs a clone of the repository"
}

# Scripts are known by their first line. The files that they source are checked as parts of them.
list_shell_scripts() {
  list_sources .
  mapfile -t sources < <(awk 'FNR == 1 && /^#!.*[\/ ](ba)?sh$|shellcheck shell=/ { print FILENAME } { nextfile }' "${sources[@]}")
}

# check NAME COMMAND...
check() {
  say "$1"
  "${@:2}" || failed+=("$1")
}

run_lint() {
  require_packages "${build_packages[@]}" "${test_libraries[@]}" "${lint_packages[@]}"
  install_python_tools
  install_python_environment
  configure with-tests
  local generated sources failed=()
  mapfile -t generated < <(ninja -C "$build" -t targets all | sed -n 's/^\([^/].*\.capnp\.h\): .*/\1/p')
  compile "${generated[@]}"
  cd "$root" || exit

  list_shell_scripts
  check shellcheck shellcheck --external-sources --check-sourced "${sources[@]}"
  check "ruff check" "$tools/bin/ruff" check --quiet
  check "ruff format" "$tools/bin/ruff" format --quiet --diff
  list_sources '*.py' '*.pyi' ':!tests'
  check mypy "$tools/bin/python" -m mypy --no-error-summary "${sources[@]}"
  check layers "$python" scripts/layers.py
  list_sources '*.cpp' '*.hpp'
  check clang-format clang-format-16 --dry-run --Werror "${sources[@]}"
  check clang-tidy "$python" scripts/tidy.py --build "$build" --cache "$cache/tidy" --jobs "$jobs" "${sources[@]}"

  ((${#failed[@]} == 0)) || fail "findings from: ${failed[*]}"
  say "no findings"
}
