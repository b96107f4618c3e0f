#include "node/credentials.hpp"

#include <fmt/format.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <array>
#include <memory>

#include "base/system.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

constexpr long seconds_per_day = 24L * 60 * 60;
constexpr int days_valid = 100 * 365;

template <auto Free>
struct freed_by {
  void operator()(auto* pointer) const { Free(pointer); }
};
using key_ptr = std::unique_ptr<EVP_PKEY, freed_by<EVP_PKEY_free>>;
using certificate_ptr = std::unique_ptr<X509, freed_by<X509_free>>;
using stream_ptr = std::unique_ptr<BIO, freed_by<BIO_free>>;

void require(bool succeeded) {
  if (!succeeded) throw error{"OpenSSL could not create the cluster's credentials"};
}

struct identity {
  key_ptr key{EVP_EC_gen("P-256")};
  certificate_ptr certificate{X509_new()};
};

void add_name(X509_NAME* name, const char* field, const std::string& text) {
  const auto* const bytes = reinterpret_cast<const unsigned char*>(text.c_str());
  require(X509_NAME_add_entry_by_txt(name, field, MBSTRING_UTF8, bytes, -1, -1, 0));
}

/// Without an issuer, the identity is an authority and signs itself.
identity issue(const std::string& cluster_id, const identity* issuer) {
  identity made;
  X509* const certificate = made.certificate.get();
  std::uint64_t serial = 0;
  require(made.key && certificate &&
          RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) == 1);
  const identity& signer = issuer ? *issuer : made;

  add_name(X509_get_subject_name(certificate), "O", cluster_id);
  add_name(X509_get_subject_name(certificate), "CN", issuer ? "troupe member" : "troupe authority");
  const std::unique_ptr<X509_EXTENSION, freed_by<X509_EXTENSION_free>> role{X509V3_EXT_conf_nid(
      nullptr, nullptr, NID_basic_constraints, issuer ? "critical,CA:FALSE" : "critical,CA:TRUE")};
  require(
      role && X509_set_version(certificate, X509_VERSION_3) && X509_add_ext(certificate, role.get(), -1) &&
      ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial >> 1) &&
      // It starts a day ago, for machines whose clocks are behind.
      X509_gmtime_adj(X509_getm_notBefore(certificate), -seconds_per_day) &&
      X509_time_adj_ex(X509_getm_notAfter(certificate), days_valid, 0, nullptr) &&
      X509_set_issuer_name(certificate, X509_get_subject_name(signer.certificate.get())) &&
      X509_set_pubkey(certificate, made.key.get()) && X509_sign(certificate, signer.key.get(), EVP_sha256()));
  return made;
}

void save(const std::filesystem::path& path, const identity& owner, const identity* issuer) {
  const stream_ptr text{BIO_new(BIO_s_mem())};
  require(text && PEM_write_bio_X509(text.get(), owner.certificate.get()) &&
          (!issuer || PEM_write_bio_X509(text.get(), issuer->certificate.get())) &&
          PEM_write_bio_PrivateKey(text.get(), owner.key.get(), nullptr, nullptr, 0, nullptr, nullptr));
  BUF_MEM* contents = nullptr;
  BIO_get_mem_ptr(text.get(), &contents);
  replace_file(path, {contents->data, contents->length});
}

}  // namespace

void create_credentials(const std::string& cluster_id, const std::filesystem::path& authority,
                        const std::filesystem::path& credentials) {
  const identity root = issue(cluster_id, nullptr);
  save(authority, root, nullptr);
  save(credentials, issue(cluster_id, &root), &root);
}

std::string cluster_of(const std::filesystem::path& credentials) {
  const stream_ptr text{BIO_new_file(credentials.c_str(), "r")};
  if (!text) throw input_error{fmt::format("cannot read the credentials {}", credentials.string())};
  const auto no_passphrase = [](char*, int, int, void*) { return 0; };
  const certificate_ptr own{PEM_read_bio_X509(text.get(), nullptr, no_passphrase, nullptr)};
  const certificate_ptr authority{PEM_read_bio_X509(text.get(), nullptr, no_passphrase, nullptr)};
  const key_ptr key{PEM_read_bio_PrivateKey(text.get(), nullptr, no_passphrase, nullptr)};

  std::array<char, 65> cluster_id{};
  if (!own || !authority || !key || X509_check_private_key(own.get(), key.get()) != 1 ||
      X509_NAME_get_text_by_NID(X509_get_subject_name(own.get()), NID_organizationName, cluster_id.data(),
                                cluster_id.size()) <= 0) {
    throw input_error{
        fmt::format("{} is not a cluster's credentials: use the file credentials.pem from the head's "
                    "TROUPE_HOME",
                    credentials.string())};
  }
  return cluster_id.data();
}

}  // namespace troupe::detail
