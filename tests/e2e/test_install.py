"""An installed troupe works from wherever its prefix is moved to."""

import shutil

from harness import BUILD, ROOT, SANITIZERS

PROJECT = """\
cmake_minimum_required(VERSION 3.25)
project(outside LANGUAGES CXX)
find_package(troupe REQUIRED)
add_executable(app main.cpp)
target_link_libraries(app PRIVATE troupe::troupe)
"""


def test_an_outside_project_finds_links_and_submits(machine):
    prefix, project = machine.folder / "moved prefix", machine.folder / "project"
    if (instrumented := BUILD / "instrumented/lib").exists():
        machine.environment["LD_LIBRARY_PATH"] = str(instrumented)
    machine.run("cmake", "--install", BUILD, "--prefix", "prefix")
    (machine.folder / "prefix").rename(prefix)
    assert not [path for path in prefix.rglob("*.cmake") if str(ROOT) in path.read_text()]

    project.mkdir()
    (project / "CMakeLists.txt").write_text(PROJECT)
    shutil.copy(ROOT / "examples/two_models.cpp", project / "main.cpp")
    settings = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_CXX_FLAGS={' '.join(SANITIZERS)}"]
    machine.run("cmake", "-G", "Ninja", "-S", project, "-B", "build", *settings, patience=300)
    machine.run("cmake", "--build", "build", patience=300)

    assert "9" in machine.run("build/app").stdout
    machine.run(prefix / "bin/troupe", "start", "--nodes", "3")
    assert "9" in machine.run(prefix / "bin/troupe", "submit", "build/app").stdout
