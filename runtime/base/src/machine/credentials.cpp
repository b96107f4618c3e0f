#include "base/machine/credentials.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <mutex>
#include <set>

#include "base/ids.hpp"
#include "base/system.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

constexpr long seconds_per_day = 24L * 60 * 60;
constexpr int days_valid = 100 * 365;
/// By role. They are stored, and those of release 0.1 had only the third.
constexpr std::array<std::string_view, 4> units{"", "nodes", "administrators", "head"};
constexpr std::string_view authority_name = "troupe authority";

template <class T, auto Free>
using owned = std::unique_ptr<T, decltype([](T* pointer) { Free(pointer); })>;
using key_ptr = owned<EVP_PKEY, EVP_PKEY_free>;
using certificate_ptr = owned<X509, X509_free>;
using stream_ptr = owned<BIO, BIO_free>;
using digest_ptr = owned<EVP_MD_CTX, EVP_MD_CTX_free>;

void require(bool succeeded) {
  if (!succeeded) throw error{"OpenSSL could not work with the cluster's credentials"};
}

const unsigned char* unsigned_bytes(const std::string& text) {
  return reinterpret_cast<const unsigned char*>(text.c_str());
}

struct identity {
  certificate_ptr certificate{};
  certificate_ptr issuer{};  ///< None for an authority.
  key_ptr key{};
};

std::string field_of(const X509& certificate, int field) {
  std::array<char, 257> text{};
  X509_NAME_get_text_by_NID(X509_get_subject_name(&certificate), field, text.data(), text.size());
  return text.data();
}

credential_identity identity_in(const X509& certificate) {
  const auto unit = std::ranges::find(units, field_of(certificate, NID_organizationalUnitName));
  std::array<char, 257> issuer{};
  X509_NAME_get_text_by_NID(X509_get_issuer_name(&certificate), NID_commonName, issuer.data(), issuer.size());
  credential_identity found{field_of(certificate, NID_organizationName),
                            field_of(certificate, NID_commonName), 0,
                            static_cast<credential_role>(unit == units.end() ? 0 : unit - units.begin()),
                            static_cast<int>(std::strtol(&issuer[authority_name.size()], nullptr, 10))};
  ASN1_INTEGER_get_uint64(&found.serial, X509_get0_serialNumber(&certificate));
  return found;
}

/// Without an issuer, the identity is an authority and signs itself.
identity issue(const credential_identity& subject, const identity* issuer) {
  identity made{certificate_ptr{X509_new()},
                certificate_ptr{issuer ? X509_dup(issuer->certificate.get()) : nullptr},
                key_ptr{EVP_EC_gen("P-256")}};
  X509* const certificate = made.certificate.get();
  std::uint64_t serial = 0;
  require(made.key && certificate &&
          RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) == 1);
  const identity& signer = issuer ? *issuer : made;

  const auto add_name = [&](const char* field, const std::string& text) {
    require(X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), field, MBSTRING_UTF8,
                                       unsigned_bytes(text), -1, -1, 0));
  };
  add_name("O", subject.cluster);
  if (subject.role != credential_role::teammate)
    add_name("OU", std::string{units.at(static_cast<std::size_t>(subject.role))});
  add_name("CN", subject.name);
  const owned<X509_EXTENSION, X509_EXTENSION_free> role{X509V3_EXT_conf_nid(
      nullptr, nullptr, NID_basic_constraints, issuer ? "critical,CA:FALSE" : "critical,CA:TRUE")};
  require(
      role && X509_set_version(certificate, X509_VERSION_3) && X509_add_ext(certificate, role.get(), -1) &&
      ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial >> 1) &&
      // The certificate is valid from a day ago, for machines whose clocks are behind.
      X509_gmtime_adj(X509_getm_notBefore(certificate), -seconds_per_day) &&
      X509_time_adj_ex(X509_getm_notAfter(certificate), days_valid, 0, nullptr) &&
      X509_set_issuer_name(certificate, X509_get_subject_name(signer.certificate.get())) &&
      X509_set_pubkey(certificate, made.key.get()) && X509_sign(certificate, signer.key.get(), EVP_sha256()));
  return made;
}

std::string text_of(const X509& certificate, const X509* issuer = nullptr, const EVP_PKEY* key = nullptr) {
  const stream_ptr text{BIO_new(BIO_s_mem())};
  require(text && PEM_write_bio_X509(text.get(), &certificate) &&
          (!issuer || PEM_write_bio_X509(text.get(), issuer)) &&
          (!key || PEM_write_bio_PrivateKey(text.get(), key, nullptr, nullptr, 0, nullptr, nullptr)));
  BUF_MEM* contents = nullptr;
  BIO_get_mem_ptr(text.get(), &contents);
  return {contents->data, contents->length};
}

std::string text_of(const identity& owner) {
  return text_of(*owner.certificate, owner.issuer.get(), owner.key.get());
}

int no_passphrase(char*, int, int, void*) {
  return 0;
}

certificate_ptr read_certificate(const stream_ptr& text) {
  return certificate_ptr{PEM_read_bio_X509(text.get(), nullptr, no_passphrase, nullptr)};
}

identity load(const std::filesystem::path& path, bool is_authority = false) {
  const stream_ptr text{BIO_new_file(path.c_str(), "r")};
  if (!text) throw input_error{fmt::format("cannot read the credentials {}", path.string())};
  identity read{read_certificate(text), is_authority ? nullptr : read_certificate(text),
                key_ptr{PEM_read_bio_PrivateKey(text.get(), nullptr, no_passphrase, nullptr)}};
  if (read.certificate && (read.issuer || is_authority) && read.key &&
      X509_check_private_key(read.certificate.get(), read.key.get()) == 1 &&
      !identity_in(*read.certificate).cluster.empty())
    return read;
  ERR_clear_error();
  throw input_error{
      fmt::format("{} is not a cluster's credentials: use the file credentials.pem from the head's "
                  "TROUPE_HOME, or one from `troupe credentials issue`",
                  path.string())};
}

std::string user_name() {
  const passwd* const account = getpwuid(geteuid());
  return account ? account->pw_name : fmt::format("user-{}", geteuid());
}

struct revocations {
  std::mutex mutex;
  std::set<std::uint64_t> serials;
};

revocations& revoked() {
  static revocations only;
  return only;
}

}  // namespace

void create_authority(const std::string& cluster_id, const std::filesystem::path& authority) {
  replace_file(authority, text_of(issue({cluster_id, std::string{authority_name}}, nullptr)));
}

std::filesystem::path draft_authority(const std::filesystem::path& authority) {
  const std::filesystem::path own = authority.parent_path();
  const credential_identity former = identity_in(*load(authority, true).certificate);
  const std::filesystem::path drafts = own / drafts_folder;
  remove_all(drafts);
  create_directory(drafts);
  copy_file(own / "credentials.pem", drafts / "credentials.pem");
  const std::string name = fmt::format("{} {}", authority_name, former.generation + 1);
  replace_file(drafts / authority.filename(), text_of(issue({former.cluster, name}, nullptr)));
  renew_own_credentials(drafts / authority.filename());
  return drafts / authority.filename();
}

void replace_authority(const std::filesystem::path& authority) {
  const std::filesystem::path own = authority.parent_path();
  const std::filesystem::path drafts = own / drafts_folder;
  for (const auto& file :
       {authority.filename(), std::filesystem::path{"credentials.pem"}, std::filesystem::path{"head.pem"}})
    rename(drafts / file, own / file);
  remove(drafts);
  checked(fsync(open_file(own, O_RDONLY | O_DIRECTORY).get()), "write " + authority.string());
}

void renew_own_credentials(const std::filesystem::path& authority) {
  const identity root = load(authority, true);
  std::string name = user_name();
  for (const auto& [file_name, role] :
       {std::pair{"credentials.pem", credential_role::administrator}, {"head.pem", credential_role::head}}) {
    const std::filesystem::path file = authority.parent_path() / file_name;
    const identity own = exists(file) ? load(file) : identity{};
    if (own.certificate) name = identity_in(*own.certificate).name;
    if (!own.issuer || X509_cmp(own.issuer.get(), root.certificate.get()) != 0)
      replace_file(file, issue_credentials(authority, name, role).second);
  }
}

std::pair<std::uint64_t, std::string> issue_credentials(const std::filesystem::path& authority,
                                                        const std::string& name, credential_role role) {
  const identity root = load(authority, true);
  const identity made = issue({identity_in(*root.certificate).cluster, name, 0, role}, &root);
  return {identity_in(*made.certificate).serial, text_of(made)};
}

std::filesystem::path offered_beside(const std::filesystem::path& credentials) {
  return credentials.string() + ".next";
}

credential_identity identity_of(const std::filesystem::path& credentials) {
  return identity_in(*load(credentials).certificate);
}

proof prove(const std::filesystem::path& credentials, const std::string& greeting) {
  const identity own = load(credentials);
  const digest_ptr digest{EVP_MD_CTX_new()};
  auto size = static_cast<std::size_t>(EVP_PKEY_get_size(own.key.get()));
  std::string signature(size, '\0');
  require(digest && EVP_DigestSignInit(digest.get(), nullptr, EVP_sha256(), nullptr, own.key.get()) == 1 &&
          EVP_DigestSign(digest.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                         unsigned_bytes(greeting), greeting.size()) == 1);
  signature.resize(size);
  return {text_of(*own.certificate), signature};
}

std::optional<credential_identity> check(const proof& shown, const std::string& greeting,
                                         const std::filesystem::path& own) {
  const certificate_ptr certificate =
      read_certificate(stream_ptr{BIO_new_mem_buf(shown.certificate.c_str(), -1)});
  const digest_ptr digest{EVP_MD_CTX_new()};
  const bool is_valid =
      certificate && digest && !is_revoked(*certificate) &&
      X509_verify(certificate.get(), X509_get0_pubkey(load(own).issuer.get())) == 1 &&
      EVP_DigestVerifyInit(digest.get(), nullptr, EVP_sha256(), nullptr,
                           X509_get0_pubkey(certificate.get())) == 1 &&
      EVP_DigestVerify(digest.get(), unsigned_bytes(shown.signature), shown.signature.size(),
                       unsigned_bytes(greeting), greeting.size()) == 1;
  ERR_clear_error();
  return is_valid ? std::optional{identity_in(*certificate)} : std::nullopt;
}

bool revoke(std::span<const std::uint64_t> serials) {
  const std::lock_guard lock{revoked().mutex};
  const std::size_t before = revoked().serials.size();
  revoked().serials.insert(serials.begin(), serials.end());
  return revoked().serials.size() > before;
}

bool is_revoked(std::uint64_t serial) {
  const std::lock_guard lock{revoked().mutex};
  return revoked().serials.contains(serial);
}

bool is_revoked(const X509& certificate) {
  return is_revoked(identity_in(certificate).serial);
}

credential_role role_in(const X509& certificate) {
  return identity_in(certificate).role;
}

}  // namespace troupe::detail
