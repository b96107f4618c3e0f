#pragma once

#include <vector>

#include "base/values/flat_message.hpp"
#include "format/file.hpp"
#include "schema/graph_file.capnp.h"
#include "troupe/graph/summary.hpp"

namespace troupe::graph::internal {

inline std::string text_of(capnp::Text::Reader in) {
  return {in.begin(), in.size()};
}

inline section from_header(stored::Section::Reader in) {
  return {in.getOffset(), in.getSize()};
}

inline void to_header(stored::Section::Builder out, const section& where) {
  out.setOffset(where.offset);
  out.setSize(where.size);
}

inline feature_info from_header(stored::Feature::Reader in) {
  return {in.getId(),    feature_kind{in.getKind()}, dtype{in.getDtype()},  in.getDimensions(),
          in.getWidth(), in.getVersioned(),          text_of(in.getName()), in.getIsScalar()};
}

inline void to_header(stored::Feature::Builder out, const feature_info& feature) {
  out.setId(feature.id);
  out.setKind(static_cast<std::uint8_t>(feature.kind));
  out.setDtype(static_cast<std::uint8_t>(feature.type));
  out.setDimensions(feature.dimensions);
  out.setWidth(feature.width);
  out.setVersioned(feature.versioned);
  if (!feature.name.empty()) out.setName(feature.name);
  out.setIsScalar(feature.is_scalar);
}

inline fingerprint finish(file_writer& file, detail::flat_builder& header) {
  std::vector<std::byte> bytes(header.size());
  header.write_to(bytes.data());
  return file.finish(bytes);
}

}  // namespace troupe::graph::internal
