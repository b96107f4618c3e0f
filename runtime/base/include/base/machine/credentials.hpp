#pragma once

// Credentials are one PEM file with a certificate, the authority's certificate and a private key. Whoever has
// that file may run code on the cluster.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>

struct x509_st;

namespace troupe::detail {

struct credential_identity {
  std::string cluster{};
  std::string name{};
  std::uint64_t serial = 0;
  bool is_administrator = false;
};

/// Makes a new certificate authority, and the cluster's own credentials, in the name of this user.
void create_credentials(const std::string& cluster_id, const std::filesystem::path& authority,
                        const std::filesystem::path& credentials);

/// Issues a teammate's credentials. Returns their serial number and the text of the file.
std::pair<std::uint64_t, std::string> issue_credentials(const std::filesystem::path& authority,
                                                        const std::string& name);

/// Throws `input_error` if the file holds anything else.
credential_identity identity_of(const std::filesystem::path& credentials);

/// CAF does not tell whose certificate a connection came with, so whoever dials signs a greeting as well.
struct proof {
  std::string certificate;
  std::string signature;
};

proof prove(const std::filesystem::path& credentials, const std::string& greeting);
/// The signer, or none unless `shown` signs `greeting` with valid credentials of the same cluster as `own`.
std::optional<credential_identity> check(const proof& shown, const std::string& greeting,
                                         const std::filesystem::path& own);

/// Revokes the serials for this whole process. Returns whether any was not revoked yet.
bool revoke(std::span<const std::uint64_t> serials);
bool is_revoked(std::uint64_t serial);
bool is_revoked(const x509_st& certificate);

}  // namespace troupe::detail
