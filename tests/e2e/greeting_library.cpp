// A library of a program's own, which no host has installed.

int number_from_the_library() {
  return 42;
}
