# Part of ./dev: the environment in which the Python package is built and tested.

# The rest come from Debian's packages, which the environment sees. Debian 12's cloudpickle breaks named tuples, and
# its NumPy is too old for a later pyarrow.
python_requirements=(cloudpickle==3.1.3 nanobind==3.1.0 scikit-build-core==1.2.1 pyarrow==17.0.0)
python_environment=$cache/python

has_python_environment() { [[ $(cat "$python_environment/complete" 2>/dev/null) == "${python_requirements[*]}" ]]; }

install_python_environment() {
  require_packages "${python_packages[@]}"
  ! has_python_environment || return 0
  say "installing ${python_requirements[*]} in $python_environment"
  "$python" -m venv --clear --system-site-packages "$python_environment"
  "$python_environment/bin/python" -m pip install --quiet "${python_requirements[@]}"
  echo "${python_requirements[*]}" >"$python_environment/complete"
}

run_parity() {
  require_packages "${build_packages[@]}" iproute2
  install_python_environment
  configure
  compile troupe_python
  "$python" "$root/tests/parity/run.py" --package "$build/python" "$@"
}
