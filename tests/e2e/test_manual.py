"""The manual's C++ compiles, and its commands, options and links exist. See also test_install.py."""

import re

from harness import BUILD, ROOT

PAGES = {page: page.read_text() for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]}
INCLUDE_FOLDERS = [ROOT / "include", *sorted(ROOT.glob("*/include"))]

# What the pages use without showing it.
ASSUMED = """
#include <iostream>
#include <numeric>
#include <troupe/troupe.hpp>
using namespace std::chrono_literals;

int add(int a, int b);
int combine(int a, int b, int bias);
troupe::tensor<float> matrix, matmul(troupe::tensor<float> a, troupe::tensor<float> b);
double mean(troupe::tensor<float> of), plus(double a, double b);
troupe::data::batch table;
std::pair<troupe::data::batch, troupe::data::batch> split_rows(troupe::data::batch rows);
struct settings { double threshold; };
struct order { std::string item; std::vector<int> counts; };
struct colour { std::string hex() const; static colour from_hex(std::string); };
struct model { int weight; int forward(int x) const; float score(int image); void reconfigure(settings); };
struct pipeline { troupe::handle<model> models; troupe::function_handle<add> adders; };
struct trainer {};
void use(const auto&), train(const troupe::data::batch&);
int weights;
std::vector<int> images;
troupe::bound_actor<model> m1, m2;
troupe::graph::client g;
std::string saved;
"""

# A type, or a function: up to the end of its line if it closes there, or else to a brace in the first column.
DEFINITION = re.compile(
    r"^(template <>\n)?(struct \S+(?: : \S+)?|[\w:<>]+ \w+\(.*\)) "
    r"\{(.*\};?$|(?s:.*?)^\};?$)|^(namespace|#include) .*",
    re.MULTILINE,
)


def blocks_in(text, language):
    for block in re.finditer(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        yield text.count("\n", 0, block.start(1)) + 1, block[1]


def as_source(page, text):
    """Its definitions go in a namespace, and its statements in a function, each block within those before."""
    definitions, statements, outside = [], [], []
    for line, block in blocks_in(text, "cpp"):
        for found in DEFINITION.finditer(block):
            is_global = found[0].startswith(("template", "#"))
            place = line + block.count("\n", 0, found.start())
            (outside if is_global else definitions).append(f'#line {place} "{page}"\n{found[0]}')
        rest = DEFINITION.sub(lambda found: "\n" * found[0].count("\n"), block)
        statements.append(f'{{\n#line {line} "{page}"\n{rest}')
    name = page.stem.replace("-", "_")
    return "\n".join(
        [
            *outside,
            f"namespace in_{name} {{",
            *definitions,
            "void run() {",
            *statements,
            "}" * (len(statements) + 2),
        ]
    )


def test_its_cpp_compiles(machine):
    # The tutorial's programs are run.
    sources = [
        as_source(page, text)
        for page, text in PAGES.items()
        if "```cpp\n" in text and page.stem != "tutorial"
    ]
    assert len(sources) > 10
    (machine.folder / "manual.cpp").write_text("\n".join([ASSUMED, *sources]))
    compiler = re.search(
        r"^CMAKE_CXX_COMPILER:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE
    )[1]
    includes = [f"-I{folder}" for folder in [*INCLUDE_FOLDERS, "/usr/include/eigen3"]]
    machine.run(compiler, "-std=c++20", "-fsyntax-only", *includes, "manual.cpp", wait_limit=600)


def test_its_commands_and_their_options_exist(machine):
    shown = set()
    for text in PAGES.values():
        lines = re.findall(r"`(troupe [^`]*)`", text)
        lines += [line for _, block in blocks_in(text, "sh") for line in block.splitlines()]
        for line in lines:
            if command := re.match(
                r"troupe ((?:graph|list|credentials) [a-z]+|[a-z]+)(.*?)(?: \S+\.py| #| \\?\||$)",
                line.replace("list NAME", "list jobs"),
            ):
                shown |= {
                    (command[1], each)
                    for each in ["-h", *re.findall(r"(?<![\w-])--?[a-z][\w-]*", command[2])]
                }
    assert len(shown) > 50
    helps = {name: machine.troupe(*name.split(), "--help").stdout for name in {name for name, _ in shown}}
    assert [
        (name, option)
        for name, option in sorted(shown)
        if f"Usage: troupe {name} " not in helps[name]
        or not re.search(rf"(?<![\w-]){option}(?![\w-])", helps[name])
    ] == []


def test_its_links_lead_somewhere():
    def anchors_of(page):
        headings = re.findall(r"^#+ (.*)", PAGES[page], re.MULTILINE)
        return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}

    broken, reached = [], {ROOT / "README.md"}
    for page, text in PAGES.items():
        prose = re.sub(r"^```.*?^```", "", text, flags=re.MULTILINE | re.DOTALL)
        for link in re.findall(r'(?:\]\(|src=")(?!http)([^)"]+)', prose):
            path, _, anchor = link.partition("#")
            reached.add(target := (page.parent / path).resolve() if path else page)
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append((page.name, link))
    assert broken == []
    assert set(PAGES) <= reached


def test_its_list_of_options_has_every_field_in_order():
    declared = {}
    for header in (
        each for folder in INCLUDE_FOLDERS for each in folder.rglob("*.hpp") if each.parent.name != "detail"
    ):
        code = re.sub(r"//.*", "", header.read_text())
        for name, body in re.findall(
            r"^struct (?:basic_)?(\w+_options|scaling|bundle_size) \{(.*?)^\};", code, re.M | re.S
        ):
            declared[name] = re.findall(r"(\w+)(?:\{.*\}| = .*);", body)
    rows = re.findall(
        r"^\| \[`(?:\w+::)?(\w+)`\].*\| (.*) \|$", PAGES[ROOT / "docs/options.md"], re.MULTILINE
    )
    assert {name: re.findall(r"`(\w+)`", fields) for name, fields in rows} == declared
