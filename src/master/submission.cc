#include <algorithm>
#include <set>

#include "kindling/base/resource_name.h"
#include "kindling/base/text.h"
#include "master/demands.h"
#include "master/loopback.h"
#include "master/validation.h"

namespace kindling::master {
namespace {

// Linux refuses to start a program with an argument or variable of 128 KiB.
constexpr size_t kLongestText = 128'000;
constexpr size_t kLongestKey = 256;
constexpr std::string_view kUploadScheme = "kindling://";
constexpr std::string_view kHintPrefix = "spark.executorEnv.";
constexpr std::string_view kAmountSuffix = ".amount";

Result<> CheckText(std::string_view field, std::string_view text) {
  if (text.size() > kLongestText) {
    return Fail(ErrorCode::kTooLarge, "{} is longer than {} bytes", field, kLongestText);
  }
  if (!text.contains('\0')) return {};
  return Fail(ErrorCode::kInvalid, "{} holds a NUL character", field);
}

Result<> CheckEntry(std::string_view kind, const pb::KeyValue& entry) {
  const std::string& key = entry.key();
  if (key.empty() || key.size() > kLongestName ||
      key.find_first_of(std::string_view("=\0", 2)) != std::string::npos) {
    return Fail(ErrorCode::kInvalid, "{} is not the name of {}", Quoted(key), kind);
  }
  return CheckText(key, entry.value());
}

Result<> CheckTexts(const pb::DriverDescription& description) {
  if (description.ByteSizeLong() > kLargestDescription) {
    return Fail(ErrorCode::kTooLarge,
                "the arguments, properties and environment are larger than 1 MiB together");
  }
  if (description.app_resource().empty()) {
    return Fail(ErrorCode::kInvalid, "appResource (the application's jar or script) is missing");
  }
  KINDLING_TRY(CheckText("appResource", description.app_resource()));
  KINDLING_TRY(CheckText("mainClass", description.main_class()));
  for (const std::string& argument : description.arguments()) {
    KINDLING_TRY(CheckText("an argument in appArgs", argument));
  }
  for (const pb::KeyValue& entry : description.properties()) {
    KINDLING_TRY(CheckEntry("a property", entry));
  }
  for (const pb::KeyValue& entry : description.environment()) {
    KINDLING_TRY(CheckEntry("an environment variable", entry));
  }
  return {};
}

// Spark reads whole numbers with short suffixes only, so other spellings are rewritten.
Result<int64_t> ReadMemory(std::string& text, ByteCount bare_unit) {
  KINDLING_ASSIGN(const ByteCount size, ParseSize(text, bare_unit));
  if (size.mebibytes() < 1 || size.mebibytes() > kMostMemoryMib) {
    return Fail(ErrorCode::kInvalid, "{} means {}, and must be from 1m to 1024t", Quoted(text),
                FormatSize(size));
  }
  if (text.find_first_of(". iI") != std::string::npos) text = fmt::format("{}m", size.mebibytes());
  return size.mebibytes();
}

Result<bool> ReadKeepChoice(std::string_view text) {
  const std::string choice = ToLower(Trim(text));
  if (choice == "keep" || choice == "stop") return choice == "keep";
  return Fail(ErrorCode::kInvalid, "{} is neither stop nor keep", Quoted(text));
}

// `key` is what follows "spark.driver.resource." or "spark.executor.resource.".
Result<> ReadResource(std::string_view key, std::string_view text, pb::Shape& shape) {
  if (!key.ends_with(kAmountSuffix)) return {};
  const std::string name(key.substr(0, key.size() - kAmountSuffix.size()));
  KINDLING_ASSIGN(const int64_t amount, ParseInteger(text, 0, kMostAddresses));
  auto& resources = *shape.mutable_resources();
  const auto known = std::ranges::find(resources, name, &pb::ResourceAmount::name);
  pb::ResourceAmount& resource = known == resources.end() ? *resources.Add() : *known;
  resource.set_name(name);
  resource.set_amount(static_cast<int32_t>(amount));
  return {};
}

// `key` is what follows "spark.driver." or "spark.executor.".
Result<> ReadShape(std::string_view key, std::string& value, ByteCount bare_unit,
                   pb::Shape& shape) {
  constexpr std::string_view kResourcePrefix = "resource.";
  if (key == "cores") {
    KINDLING_ASSIGN(const int64_t cores, ParseInteger(value, 1, kMostCores));
    shape.set_cores(static_cast<int32_t>(cores));
  } else if (key == "memory") {
    KINDLING_ASSIGN(const int64_t memory_mib, ReadMemory(value, bare_unit));
    shape.set_memory_mib(memory_mib);
  } else if (key.starts_with(kResourcePrefix)) {
    return ReadResource(key.substr(kResourcePrefix.size()), value, shape);
  }
  return {};
}

Result<> ReadProperty(std::string_view key, std::string& value, Submission& submission) {
  constexpr std::string_view kDriverPrefix = "spark.driver.";
  constexpr std::string_view kExecutorPrefix = "spark.executor.";
  pb::DriverRecord& record = submission.record;
  if (key == "spark.app.name") {
    record.set_name(value.substr(0, kLongestName));
  } else if (key == "spark.driver.supervise") {
    KINDLING_ASSIGN(const bool supervise, ParseBoolean(value));
    record.set_supervise(supervise);
  } else if (key == "spark.kindling.driver.onDisconnect") {
    KINDLING_ASSIGN(const bool keep, ReadKeepChoice(value));
    record.set_keep_on_disconnect(keep);
  } else if (key == "spark.kindling.driver.maxAttempts") {
    KINDLING_ASSIGN(const int64_t attempts, ParseInteger(value, 0, INT32_MAX));
    record.set_max_attempts(static_cast<uint32_t>(attempts));
  } else if (key == "spark.cores.max") {
    KINDLING_ASSIGN(const int64_t cores, ParseInteger(value, 1, INT32_MAX));
    submission.max_cores = cores;
  } else if (key.starts_with(kDriverPrefix)) {
    return ReadShape(key.substr(kDriverPrefix.size()), value, {1}, *record.mutable_shape());
  } else if (key.starts_with(kExecutorPrefix)) {
    return ReadShape(key.substr(kExecutorPrefix.size()), value, Mebibytes(1),
                     *record.mutable_executor_shape());
  } else if (key.starts_with(kHintPrefix)) {
    return ReadHint(key.substr(kHintPrefix.size()), value, *record.mutable_terms());
  }
  return {};
}

// The driver dials this URL from a worker. There the submitter's loopback address leads elsewhere,
// and the REST port does not speak RPC.
void PointAtMaster(std::string& url, const MasterOptions& options) {
  if (!url.starts_with("spark://")) return;
  const Result<std::vector<HostPort>> masters = ParseMasterUrl(url);
  if (!masters) return;
  std::vector<std::string> names;
  for (HostPort master : *masters) {
    if (IsLoopback(master.host)) master = options.address;
    if (master.port == options.rest_port) master.port = options.address.port;
    if (!std::ranges::contains(names, master.ToString())) names.push_back(master.ToString());
  }
  url = "spark://" + Join(names, ",");
}

void FindUploads(std::string_view list, std::set<std::string>& hashes) {
  if (!list.contains("://")) return;
  for (const std::string& uri : SplitList(list)) {
    // A worker takes a scheme in any letter case, and must fetch only what has been checked here.
    if (ToLower(uri.substr(0, kUploadScheme.size())) != kUploadScheme) continue;
    const size_t start = kUploadScheme.size();
    hashes.insert(uri.substr(start, uri.find('/', start) - start));
  }
}

pb::DriverRecord DefaultRecord(const pb::DriverDescription& description, const Settings& settings) {
  const std::string program = description.main_class().empty()
                                  ? FileNameIn(description.app_resource())
                                  : description.main_class();
  pb::DriverRecord record;
  record.set_main_class(program.substr(0, kLongestName));
  record.set_name(record.main_class());
  record.mutable_shape()->set_cores(1);
  record.mutable_shape()->set_memory_mib(1024);
  record.mutable_executor_shape()->set_memory_mib(1024);
  record.set_keep_on_disconnect(settings.driver_on_disconnect == "keep");
  record.set_max_attempts(static_cast<uint32_t>(settings.driver_max_attempts));
  return record;
}

}  // namespace

std::set<std::string> UploadsOf(const pb::DriverDescription& description) {
  std::set<std::string> uploads;
  FindUploads(description.app_resource(), uploads);
  for (const pb::KeyValue& entry : description.properties()) FindUploads(entry.value(), uploads);
  return uploads;
}

Result<Submission> ReadSubmission(const pb::RequestSubmitDriver& request,
                                  const MasterOptions& options) {
  KINDLING_TRY(CheckTexts(request.description()));
  if (request.idempotency_key().size() > kLongestKey) {
    return Fail(ErrorCode::kTooLarge, "the idempotency key is longer than {} bytes", kLongestKey);
  }
  Submission submission{DefaultRecord(request.description(), options.settings),
                        request.description()};
  pb::DriverRecord& record = submission.record;
  pb::DriverDescription& description = submission.description;

  auto& properties = *description.mutable_properties();
  if (!std::ranges::contains(properties, std::string_view("spark.master"), &pb::KeyValue::key)) {
    pb::KeyValue& master = *properties.Add();
    master.set_key("spark.master");
    master.set_value("spark://" + options.address.ToString());
  }
  bool runs_locally = false;
  for (pb::KeyValue& property : properties) {
    const Result<> read = ReadProperty(property.key(), *property.mutable_value(), submission);
    if (!read) return Fail(Printable(property.key()), read.error());
    if (property.key() == "spark.master") {
      runs_locally = property.value().starts_with("local");
      PointAtMaster(*property.mutable_value(), options);
    }
  }
  submission.user = ValueIn(description.environment(), "SPARK_USER");
  if (submission.user.empty()) submission.user = ValueIn(description.environment(), "USER");
  if (!submission.user.empty()) record.set_user(submission.user.substr(0, kLongestName));
  if (runs_locally) record.clear_executor_shape();
  const std::set<std::string> uploads = UploadsOf(description);
  record.mutable_artifacts()->Add(uploads.begin(), uploads.end());
  return submission;
}

}  // namespace kindling::master
