# Part of ./dev: a cluster, two jobs and their drawings.

troupe() {
  printf '\n$ troupe %s\n' "${*//"$PWD/"/}"
  "$build/bin/troupe" "$@"
}

# Prints a graph of Cora's form as EdgeList text: 50 features and one of 7 labels a node, and 4 edges from each.
generate_graph() {
  LC_ALL=C awk -v nodes=2708 'BEGIN {
    for (id = 0; id < nodes; id++) {
      printf "%d,-1,0,1.0,float32,50", id
      for (i = 0; i < 50; i++) printf ",%.2f", (id * 31 + i * 17) % 100 / 100
      printf ",float32,1,%d\n", id % 7
      for (step = 1; step <= 4; step++) printf "%d,0,%d,1.0\n", id, (id + step * step) % nodes
    }
  }'
}

# submit_and_draw EXAMPLE [ARGS...]
submit_and_draw() {
  local format
  troupe submit "$build/examples/$1" "${@:2}"
  for format in svg png; do troupe dump last --format $format -o "$drawings/$1.$format"; done
}

end_demo() {
  local status=$?
  trap '' INT TERM PIPE
  "$build/bin/troupe" stop || status=1
  rm -rf "$scratch"
  exit "$status"
}

run_demo() {
  run_build troupe_cli example_two_models example_cora_epochs

  drawings=$build/demo
  rm -rf "$drawings"
  mkdir -p "$drawings"
  scratch=$(mktemp -d -t troupe-demo-XXXXXX)
  export TROUPE_HOME=$scratch/home
  trap end_demo EXIT
  trap 'exit 130' INT
  trap 'exit 141' PIPE
  trap 'exit 143' TERM

  troupe start --nodes 3
  submit_and_draw two_models

  local edges=$TROUPE_TEST_DATA/cora/deepgnn/graph.csv.xz
  if [[ -f $edges ]]; then
    printf '\nUsing the Cora citation graph.\n'
  else
    printf '\nUsing a generated graph, since Cora is not at %s.\n' "$edges"
    edges=$scratch/generated.csv
    generate_graph >"$edges"
  fi
  troupe graph convert "$edges" "$scratch/graph"
  submit_and_draw cora_epochs "$scratch/graph"

  printf '\nThe drawings are:\n'
  printf '  %s\n' "$drawings"/*
  printf '\n$ troupe stop\n'
}
