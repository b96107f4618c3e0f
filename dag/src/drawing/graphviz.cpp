#include "drawing/graphviz.hpp"

#include <dlfcn.h>
#include <graphviz/gvc.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <mutex>
#include <new>

#include "troupe/detail/function_ref.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::dag {
namespace {

std::mutex graphviz_mutex;

using owned_graph = std::unique_ptr<Agraph_t, decltype(&agclose)>;

/// Graphviz 2 declares its strings mutable, but copies them.
char* c_text(const char* text) {
  return const_cast<char*>(text);
}

void set(Agraph_t* owner, void* target, const attributes& style) {
  for (const auto& [name, value, markup] : style) {
    char* const text = (markup ? agstrdup_html : agstrdup)(owner, c_text(value.c_str()));
    agsafeset(target, c_text(name.c_str()), text, c_text(""));
    agstrfree(owner, text);
  }
}

void set_defaults(Agraph_t* owner, int kind, const attributes& style) {
  for (const attribute& each : style)
    agattr(owner, kind, c_text(each.name.c_str()), c_text(each.value.c_str()));
}

owned_graph build(const figure& drawn) {
  owned_graph built{agopen(c_text("troupe"), Agdirected, nullptr), &agclose};
  Agraph_t* const owner = built.get();
  set(owner, owner, drawn.style);
  // A layout context sets this default for all later graphs, so stating it keeps the text the same.
  set_defaults(owner, AGNODE, {{"label", "\\N"}});
  set_defaults(owner, AGNODE, drawn.shape_defaults);
  set_defaults(owner, AGEDGE, drawn.arrow_defaults);

  std::vector<Agraph_t*> frames;
  for (const attributes& style : drawn.frames) {
    const std::string name = "cluster" + std::to_string(frames.size());
    set(owner, frames.emplace_back(agsubg(owner, c_text(name.c_str()), 1)), style);
  }
  std::vector<Agnode_t*> shapes;
  shapes.reserve(drawn.shapes.size());
  for (const auto& [id, style, frame] : drawn.shapes) {
    set(owner, shapes.emplace_back(agnode(frame ? frames[*frame] : owner, c_text(id.c_str()), 1)), style);
  }
  for (const auto& [from, to, style] : drawn.arrows) {
    set(owner, agedge(owner, shapes[from], shapes[to], nullptr, 1), style);
  }
  return built;
}

/// Loads the plugins beside the library, since Graphviz looks only in the system's folder, whose plugins do
/// not fit the copy in a wheel. Without the Pango plugin, there is no PNG and text sizes are guessed.
GVC_t* make_context() {
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(&gvContext), &library) == 0) return gvContext();
  const auto folder = std::filesystem::path{library.dli_fname}.replace_filename("graphviz");
  static std::vector<lt_symlist_t> plugins;  // The context points to it.
  for (const auto& [file, name] : {std::pair{"libgvplugin_core.so.6", "gvplugin_core_LTX_library"},
                                   {"libgvplugin_dot_layout.so.6", "gvplugin_dot_layout_LTX_library"},
                                   {"libgvplugin_pango.so.6", "gvplugin_pango_LTX_library"}}) {
    void* const plugin = dlopen((folder / file).c_str(), RTLD_NOW);
    if (void* const entry = plugin ? dlsym(plugin, name) : nullptr) plugins.push_back({name, entry});
  }
  if (plugins.empty()) return gvContext();
  plugins.push_back({});
  return gvContextPlugins(plugins.data(), 0);
}

/// Returns what `write` puts in a stream. `write` returns 0 on success.
std::string captured(const std::string& format, function_ref<int(std::FILE*)> write) {
  char* bytes = nullptr;
  std::size_t size = 0;
  std::FILE* const stream = open_memstream(&bytes, &size);
  if (!stream) throw std::bad_alloc{};
  const int status = write(stream);
  const bool complete = std::fclose(stream) == 0;
  const std::unique_ptr<char, decltype(&std::free)> owner{bytes, &std::free};
  if (status != 0 || !complete) {
    throw error{"Graphviz could not write " + format +
                "; check that its plugins are installed (package graphviz)"};
  }
  return {bytes, size};
}

}  // namespace

std::string write_dot(const figure& drawn) {
  const std::scoped_lock lock{graphviz_mutex};
  const owned_graph built = build(drawn);
  return captured("dot", [&](std::FILE* out) { return agwrite(built.get(), out); });
}

std::string write_picture(const figure& drawn, const std::string& format) {
  const std::scoped_lock lock{graphviz_mutex};
  // The context is never freed, since its plugins and fonts are slow to load.
  static GVC_t* const context = make_context();
  const owned_graph built = build(drawn);
  return captured(format, [&](std::FILE* out) {
    if (const int status = gvLayout(context, built.get(), "dot"); status != 0) return status;
    const int status = gvRender(context, built.get(), format.c_str(), out);
    gvFreeLayout(context, built.get());
    return status;
  });
}

}  // namespace troupe::detail::dag
