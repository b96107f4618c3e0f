"""An installed troupe works from wherever its prefix is moved to, and the tutorial works with it."""

import os
import re

import pytest

from harness import BUILD, ROOT, SANITIZERS


def use(machine, prefix):
    assert not [path for path in prefix.rglob("*.cmake") if str(ROOT) in path.read_text()]
    machine.environment["PATH"] = f"{prefix}/bin:{os.environ['PATH']}"
    machine.environment["CXXFLAGS"] = " ".join(SANITIZERS)
    if (instrumented := BUILD / "instrumented/lib").exists():
        machine.environment["LD_LIBRARY_PATH"] = str(instrumented)


def test_the_tutorial_gives_what_it_shows(machine):
    prefix = machine.folder / "moved prefix"
    machine.run("cmake", "--install", BUILD, "--prefix", "prefix")
    (machine.folder / "prefix").rename(prefix)
    use(machine, prefix)

    blocks = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs/tutorial.md").read_text(), re.M | re.S)
    steps = {"sh": "{}", "cpp": "cat >main.cpp <<'END'\n{}END\n", "text": ""}
    script = "".join(steps[kind].format(text) for kind, text in blocks)
    lines = iter(machine.run("bash", "-ec", script, wait_limit=600).stdout.splitlines())
    shown = [line for kind, text in blocks if kind == "text" for line in text.splitlines()]
    assert shown
    for line in shown:
        assert line in lines, "it is missing, or out of order"
    assert ">high<" in (machine.folder / "primes/run.svg").read_text()
    assert not machine.processes()


@pytest.mark.skipif(bool(SANITIZERS), reason="nobody packages a sanitizer's build")
def test_the_debian_package_has_all_that_a_program_needs(machine):
    machine.run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", "made", wait_limit=300)
    (package,) = machine.folder.glob("made/troupe_*.deb")
    machine.run("dpkg-deb", "--extract", package, "root")
    prefix = machine.folder / "root/usr"
    for path in ("man/man1/troupe.1", "bash-completion/completions/troupe", "doc/troupe/copyright"):
        assert (prefix / "share" / path).stat().st_size > 0
    use(machine, prefix)

    machine.run("troupe", "new", "my app")
    machine.run("cmake", "-S", "my app", "-B", "build", wait_limit=300)
    machine.run("cmake", "--build", "build", wait_limit=300)
    machine.run("troupe", "start")
    assert machine.run("troupe", "submit", "build/app").stdout == "78498 primes\n"
    assert "high" in machine.run("troupe", "dump", "last").stdout

    (machine.folder / "my app/main.cpp").write_text((ROOT / "examples/show_table.cpp").read_text())
    machine.run("cmake", "--build", "build", wait_limit=300)
    (machine.folder / "table.csv").write_text("day\n31.01.2024\n")
    # The program no longer finds Arrow where it was linked, so it needs its node's.
    machine.run("troupe", "stop")
    use(machine, prefix.rename(machine.folder / "moved"))
    machine.run("troupe", "start")
    shown = machine.run("troupe", "submit", "build/app", machine.folder / "table.csv").stdout
    assert shown == '{day: date32}\n{"day":"2024-01-31"}\n'

    linked = re.findall(
        r"/usr/lib/\S+\.so\b", (machine.folder / "build/CMakeFiles/app.dir/link.txt").read_text()
    )
    owners = {line.partition(":")[0] for line in machine.run("dpkg", "--search", *linked).stdout.splitlines()}
    assert owners <= set(
        re.findall(r"[\w.+-]+", machine.run("dpkg-deb", "--field", package, "Depends").stdout)
    )


OWN_LIBRARIES = """
add_library(fmt STATIC own_fmt.cpp)
add_library(fmt::fmt ALIAS fmt)
add_library(spdlog::spdlog ALIAS fmt)
add_library(Boost::headers ALIAS fmt)
"""
TEST_RUNNERS = """
find_package(GTest REQUIRED)
foreach(name GoogleTest Catch2)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE fmt::fmt troupe::troupe GTest::gtest)
endforeach()
"""
EARLIER_TESTS = {"GoogleTest": "TEST(earlier, one)", "Catch2": 'TEST_CASE("earlier")'}


def test_a_project_with_its_own_libraries_and_the_manuals_test_runners(machine):
    machine.run("cmake", "--install", BUILD, "--prefix", "prefix")
    use(machine, machine.folder / "prefix")
    archives = list(machine.folder.glob("prefix/lib*/**/libtroupe_*.a"))
    symbols = machine.run("nm", "--demangle", *archives).stdout
    assert "troupe_boost::asio" in symbols
    assert not re.findall(r"\b(?:boost|spdlog)::\w+", symbols)

    (machine.folder / "own_fmt.cpp").write_text("")
    manual = (ROOT / "docs/debugging.md").read_text()
    for name, earlier in EARLIER_TESTS.items():
        recipe = re.search(rf"^```cpp {name}\n(.*?)^```", manual, re.M | re.S)[1]
        source = recipe.replace("int add", earlier + ' { puts("the earlier test"); }\nint add')
        (machine.folder / f"{name}.cpp").write_text(source)
    start = "cmake_minimum_required(VERSION 3.25)\nproject(own CXX)\n"
    finding = "find_package(troupe REQUIRED)\n"
    for lines in (OWN_LIBRARIES + finding, finding + OWN_LIBRARIES):
        (machine.folder / "CMakeLists.txt").write_text(start + lines + TEST_RUNNERS)
        machine.run("cmake", "-S", ".", "-B", "build", wait_limit=300)
        machine.run("cmake", "--build", "build", wait_limit=600)
    for name in EARLIER_TESTS:
        assert machine.run(machine.folder / "build" / name).stdout.count("the earlier test") == 1


def test_a_new_project_overwrites_nothing(machine):
    (machine.folder / "taken").mkdir()
    (machine.folder / "taken/main.cpp").write_text("mine")
    assert "choose another name" in machine.troupe("new", "taken", status=1).stderr
    assert [path.read_text() for path in (machine.folder / "taken").iterdir()] == ["mine"]
