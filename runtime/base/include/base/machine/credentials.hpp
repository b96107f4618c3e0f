#pragma once

// Credentials are one PEM file with a certificate, the authority's certificate and a private key. Whoever has
// that file may run code on the cluster.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

struct x509_st;

namespace troupe::detail {

/// Each may do all that those before it may.
enum class credential_role : std::uint8_t {
  teammate,  ///< Runs jobs and commands.
  node,
  administrator,  ///< Issues, revokes and replaces credentials.
  head,
};

struct credential_identity {
  std::string cluster{};
  std::string name{};
  std::uint64_t serial = 0;
  credential_role role{};
  int generation = 0;  ///< How often the cluster's authority had been replaced.
};

inline constexpr const char* drafts_folder = "next-credentials";

void create_authority(const std::string& cluster_id, const std::filesystem::path& authority);
/// Writes the next one aside, with a `credentials.pem` and a `head.pem` beside it, and returns its path.
std::filesystem::path draft_authority(const std::filesystem::path& authority);
/// Puts those three in the place of the present ones.
void replace_authority(const std::filesystem::path& authority);
/// Gives the authority's folder a `credentials.pem` and a `head.pem` from it, unless it has those already.
void renew_own_credentials(const std::filesystem::path& authority);

/// Returns their serial number and the text of the file.
std::pair<std::uint64_t, std::string> issue_credentials(const std::filesystem::path& authority,
                                                        const std::string& name, credential_role role);

/// Where a node keeps credentials from a drafted authority, until that is in use.
std::filesystem::path offered_beside(const std::filesystem::path& credentials);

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
credential_role role_in(const x509_st& certificate);

}  // namespace troupe::detail
