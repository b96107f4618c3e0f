# Part of ./dev: the environment in which the Python package is built and tested.

# The rest come from Debian's packages, which the environment sees. Debian 12's cloudpickle breaks named tuples, and
# its NumPy is too old for a later pyarrow.
python_requirements=(cloudpickle==3.1.3 nanobind==3.1.0 scikit-build-core==1.2.1 pyarrow==17.0.0 auditwheel==6.4.2 patchelf==0.17.2.4
  starlette==1.11.2)
# Only tests need these.
python_test_requirements=(scikit-learn==1.3.2 scipy==1.11.4 joblib==1.4.2 threadpoolctl==3.5.0
  'moto[s3]==5.2.7' boto3==1.45.11 flask==3.1.3 flask-cors==6.1.0 torch-geometric==2.6.1
  fastapi==0.170.9 python-multipart==0.0.20 websockets==15.0.1 uvicorn==0.58.0)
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

install_python_test_environment() {
  install_python_environment
  "$python_environment/bin/python" -m pip install --quiet "${python_test_requirements[@]}"
}

run_wheel() {
  require_packages "${build_packages[@]}"
  install_python_environment
  local plain=$root/build/wheel/plain
  rm -rf "$plain" "$root"/build/troupe-*.whl
  say "building in $root/build/wheel"
  # With the main build's compiler, and not the one that Python names, ccache has the objects already.
  CXX=${CXX:-c++} "$python_environment/bin/python" -m pip wheel --quiet --no-build-isolation --no-deps --wheel-dir "$plain" \
    --config-settings cmake.define.TROUPE_CARRY_PLUGINS=ON "$root"
  PATH=$python_environment/bin:$PATH auditwheel repair --wheel-dir "$root/build" "$plain"/*.whl 2>"$plain/log" ||
    fail "auditwheel failed: $(tail -n 3 "$plain/log")"
  printf '%s\n' "$root"/build/troupe-*.whl
}

# run_with_package FILE TARGET... runs a file under tests/python that is no test.
run_with_package() {
  require_packages "${build_packages[@]}" "${test_libraries[@]}" "${test_tools[@]}"
  install_python_environment
  configure with-tests
  compile troupe_cli troupe_python "${@:2}"
  TROUPE_BUILD=$build PYTHONPATH=$build/python "$python_environment/bin/python" -m pytest "$root/tests/python/$1"
}

run_pictures() { run_with_package draw_pictures.py example_two_models example_constant_folding example_cholesky; }
run_samples() { run_with_package record_samples.py all; }

run_parity() {
  require_packages "${build_packages[@]}" iproute2
  install_python_environment
  configure
  compile troupe_python
  "$python" "$root/tests/parity/run.py" --package "$build/python" "$@"
}

# Ray's tests need a later NumPy and pandas than Debian's, so they have an environment of their own.
rays_tests_requirements=(cloudpickle==3.1.3 starlette==1.11.2 numpy==2.4.6 pandas==3.1.2 pyarrow==27.0.0 psutil==7.2.2
  pytest==9.2.0 pytest-asyncio==1.5.0 pytest-lazy-fixtures==1.4.1 pytest-timeout==2.4.0 setproctitle==1.3.8
  requests==2.34.2 aiohttp==3.14.5 pydantic==2.14.4 PyYAML==6.0.5 tqdm==4.70.2 pillow==13.0.0 tensorflow-cpu==2.22.1)

run_rays_tests() {
  (($# > 0)) || wrong_usage "rays-tests needs a git folder of Ray"
  require_packages "${build_packages[@]}" iproute2
  install_python_environment
  configure
  compile troupe_cli troupe_python
  "$python" -m venv "$cache/rays_tests"
  "$cache/rays_tests/bin/python" -m pip install --quiet "${rays_tests_requirements[@]}"
  "$cache/rays_tests/bin/python" "$root/tests/parity/rays_tests/run.py" "$@" \
    --build "$build" --sandbox "$TROUPE_PEERS/run" --logs "$build/rays_tests"
}
