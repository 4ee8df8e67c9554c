#include "worker/job_secrets.h"

#include <algorithm>
#include <span>

#include "kindling/base/java_files.h"
#include "kindling/base/text.h"

namespace kindling::worker {
namespace {

constexpr const char* kSecretVariable = "_SPARK_AUTH_SECRET";

}  // namespace

void GiveJobSecret(const WorkerOptions& options, Properties& properties, Properties& environment) {
  const Settings& settings = options.settings;
  const std::string secret = options.job_secret(std::nullopt);
  const bool opts_out = ToLower(Trim(ValueOr(properties, "spark.authenticate"))) == "false";
  if (secret.empty() || (opts_out && !settings.authenticate)) return;
  properties["spark.authenticate"] = "true";
  // SparkContext insists on the setting, and then prefers the variable.
  properties["spark.authenticate.secret"] = secret;
  environment[kSecretVariable] = secret;
  if (settings.sasl_encryption || settings.sasl_always_encrypt) {
    properties.emplace("spark.authenticate.enableSaslEncryption", "true");
  }
  if (settings.sasl_always_encrypt) {
    properties.emplace("spark.network.sasl.serverAlwaysEncrypt", "true");
  }
  if (!settings.crypto_enabled) return;
  properties.insert(
      {{"spark.network.crypto.enabled", "true"},
       {"spark.network.crypto.saslFallback", settings.crypto_sasl_fallback ? "true" : "false"},
       {"spark.network.crypto.authEngineVersion", std::to_string(settings.crypto_engine_version)},
       {"spark.network.crypto.cipher", settings.crypto_cipher}});
}

Result<> GiveDriversSecret(const WorkerOptions& options, const pb::SparkAuthentication& proven,
                           Properties& environment) {
  if (proven.scheme() == pb::SparkAuthentication::NONE) return {};
  std::string secret = options.job_secret(proven.secret_id());
  if (secret.empty()) {
    return Fail(ErrorCode::kDenied,
                "it lacks the job secret that the driver holds. Give it the master's keys or "
                "spark.authenticate.secret, or restart the job if that secret was retired");
  }
  environment[kSecretVariable] = std::move(secret);
  return {};
}

Properties TakeSecretSettings(const redact::Redactor& redactor, Properties& properties) {
  Properties secrets;
  std::erase_if(properties, [&](const auto& property) {
    const auto& [key, value] = property;
    const auto is_trimmed = [](char c) { return static_cast<unsigned char>(c) <= ' '; };
    const bool fits = value.empty() || (!is_trimmed(value.front()) && !is_trimmed(value.back()));
    return fits && redactor.MaskValue(key, value) != value && secrets.insert(property).second;
  });
  return secrets;
}

Result<> HideSecretWords(runtime::ProcessSpec& spec, const runtime::CommandLine& masked,
                         const CommandShape& shape) {
  runtime::CommandLine& words = spec.command;
  const auto secret = std::mismatch(words.begin() + 1, words.end(), masked.begin() + 1).first;
  if (secret == words.end()) return {};
  if (!ReadsArgumentFiles(shape.java_version)) {
    return Fail(
        ErrorCode::kInvalid,
        "{} holds a secret, which Java {} could take only on its command line. Use Java 11 "
        "or later, pass it as a spark.* setting or a variable, or if it is no secret narrow "
        "the worker's spark.redaction.regex",
        Quoted(masked[static_cast<size_t>(secret - words.begin())]), shape.java_version);
  }
  // The launcher expands no file that follows the main class.
  const auto first = std::min(secret, words.begin() + static_cast<ptrdiff_t>(shape.main_class));
  const auto last = std::mismatch(words.rbegin(), words.rend(), masked.rbegin()).first.base();
  std::string text = ArgumentFileText(std::span(first, last));
  if (text.contains('\0')) {
    return Fail(ErrorCode::kInvalid, "an argument or property holds a zero byte");
  }
  spec.files[shape.file_name] = std::move(text);
  *first = "@" + shape.file_name;
  words.erase(first + 1, last);
  return {};
}

}  // namespace kindling::worker
