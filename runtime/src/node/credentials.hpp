#pragma once

#include <filesystem>
#include <string>

namespace troupe::detail {

/// Makes a new certificate authority, and credentials signed by it: one PEM file with a certificate, the
/// authority's certificate and a private key. Whoever has that file may run code on the cluster.
void create_credentials(const std::string& cluster_id, const std::filesystem::path& authority,
                        const std::filesystem::path& credentials);

/// The cluster that the credentials are for. Throws `input_error` if the file is anything else.
std::string cluster_of(const std::filesystem::path& credentials);

}  // namespace troupe::detail
