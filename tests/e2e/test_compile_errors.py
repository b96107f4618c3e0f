"""Code that must not compile. The first error says what to do, with GCC and with Clang."""

import pytest

from harness import FAILED, ROOT

CAPTURES = "a lambda that captures cannot run in another process: make each capture a parameter"
MISTAKES = {
    "a named lambda with captures": (
        "void f(int n) { auto add = [n](int x) { return x + n; }; troupe::task<add>().remote(1); }",
        CAPTURES,
    ),
    "a lambda with captures in place": (
        "void f(int n) { troupe::task<[&] { return n; }>({.cpus = 2}).remote(); }",
        CAPTURES,
    ),
    "a deployed lambda with captures": (
        "#include <troupe/actors.hpp>\nvoid f(int n) { troupe::deployment<[n] { return n; }>().remote(); }",
        CAPTURES,
    ),
    "a mapped lambda with captures": (
        "#include <troupe/data.hpp>\n"
        "void f(troupe::data::dataset rows, int n) { rows.map<[n](int x) { return x + n; }>(); }",
        CAPTURES,
    ),
    "a function in parentheses": (
        "int g(); void f() { troupe::task(g); }",
        "write task<f>().remote(arguments)",
    ),
    "a struct with a base": (
        "struct a { int x; }; struct b : a { int y; }; auto stored = troupe::put(b{});",
        "this struct has a base class: add TROUPE_FIELDS_WITH_BASE(base, own fields) to it",
    ),
    "an inherited list of fields": (
        "struct a { int x; TROUPE_FIELDS(x); }; struct b : a { int y; }; auto stored = troupe::put(b{});",
        "this class only inherits its list of fields",
    ),
    "private members": (
        "class secret { int code; }; auto stored = troupe::put(secret{});",
        "add TROUPE_FIELDS(its fields) to it, or specialise troupe::codec<T>",
    ),
    "no way to construct": (
        "class a { int x; TROUPE_FIELDS(x); public: a(int, int); };a f(troupe::ref<a> r) { return r.get(); }",
        "give it a default constructor, which may be private",
    ),
    "a pointer": ("struct a { int* x; }; auto stored = troupe::put(a{});", "a pointer means nothing"),
    "a view in a struct": (
        "struct a { std::string_view x; }; auto stored = troupe::put(a{});",
        "a view can only be a whole parameter",
    ),
    "a mutable span": (
        "void g(std::span<int>); auto done = troupe::task<g>().remote(std::vector{1});",
        "a span must be of const items",
    ),
    "a steady time": ("auto stored = troupe::put(std::chrono::steady_clock::now());", "use system_clock"),
    "an exception with unlisted fields": (
        "struct e : std::runtime_error { using runtime_error::runtime_error; int code; };"
        "void f() { troupe::register_exception<e>(); }",
        "this exception has more than a message",
    ),
    "awaiting something else": (
        "troupe::async<> f() { co_await std::suspend_always{}; }",
        "can await only a ref, a stream or another async",
    ),
    "Eigen without its header": (
        "#include <eigen3/Eigen/Core>\nauto stored = troupe::put(Eigen::Matrix2d{});",
        "include <troupe/eigen.hpp>",
    ),
}

pytestmark = pytest.mark.parametrize("compiler", ["g++", "clang++-16"])


def first_error(machine, compiler, code, *flags):
    """The compiler's lines up to its first error."""
    (machine.folder / "main.cpp").write_text(f"#include <troupe/runtime.hpp>\n{code}\n")
    folders = [f"-I{folder}" for folder in ROOT.glob("*/include")]
    compiling = [compiler, "-std=c++20", "-fsyntax-only", "-Wfatal-errors", *folders, *flags, "main.cpp"]
    lines = machine.run(*compiling, status=FAILED, wait_limit=120, LC_ALL="C").stderr.splitlines()
    return lines[: 1 + next(place for place, line in enumerate(lines) if "error:" in line)]


@pytest.mark.parametrize("mistake", MISTAKES)
def test_the_first_error_gives_the_cure(machine, compiler, mistake):
    code, cure = MISTAKES[mistake]
    lines = first_error(machine, compiler, code)
    assert cure in lines[-1]
    assert len(lines) <= 25


def test_a_wrong_argument_is_named(machine, compiler):
    code = "int add(int a, int b); auto sum = troupe::task<add>().remote(1, std::vector{2.5});"
    message = "\n".join(first_error(machine, compiler, code))
    assert "wrong argument type" in message
    # Clang prints the template's arguments only after the error.
    for part in (
        ("Position = 2", "Parameter = int", "Given = std::vector<double") if compiler == "g++" else ()
    ):
        assert part in message


@pytest.mark.parametrize("flag", ["-D_GLIBCXX_USE_CXX11_ABI=0", "-D_GLIBCXX_DEBUG"])
def test_another_layout_of_the_standard_library_is_refused(machine, compiler, flag):
    assert flag in first_error(machine, compiler, "", flag)[-1]
