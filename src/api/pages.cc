#include "api/pages.h"

#include <algorithm>
#include <string>
#include <utility>

#include "api/handler.h"
#include "api/log_source.h"
#include "kindling/base/percent_encoding.h"
#include "kindling/base/text.h"
#include "kindling/pb/query.pb.h"
#include "kindling/ui/files.h"

namespace kindling::api {
namespace {

using Access = http::Route::Access;

// Only our own files run, and they cannot turn a string into markup or script.
constexpr std::string_view kPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

http::Response Page(std::string html) {
  return {.content_type = "text/html;charset=utf-8",
          .body = std::move(html),
          .headers = {{"Content-Security-Policy", std::string(kPolicy)},
                      {"Referrer-Policy", "same-origin"}}};
}

Result<> ServeFile(http::Exchange& call) {
  const std::string& version = call.request().captures[0];
  const std::string& name = call.request().captures[1];
  const auto content = name.ends_with(".html") ? std::nullopt : ui::FindFile(name);
  if (!content) return Fail(ErrorCode::kNotFound, "the web UI has no file {}", Quoted(name));
  http::Response file{.content_type = name.ends_with(".js")    ? "text/javascript;charset=utf-8"
                                      : name.ends_with(".css") ? "text/css;charset=utf-8"
                                                               : "image/svg+xml",
                      .body = std::string(*content)};
  // During an upgrade, the page may have come from a master of another release.
  if (version == ui::FilesVersion())
    file.headers = {{"Cache-Control", "max-age=31536000, immutable"}};
  call.Reply(file);
  return {};
}

// The front page, relative to the request: "/app" and "/app/" differ in that.
std::string FrontPageFrom(const http::Request& request) {
  const std::string_view path =
      std::string_view(request.target).substr(0, request.target.find('?'));
  std::string way = "./";
  for (auto depth = std::ranges::count(path, '/'); depth > 1; --depth) way += "../";
  return way;
}

std::string EscapeHtml(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const bool is_special = std::string_view("&<>\"'").contains(c);
    escaped += is_special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return escaped;
}

// Monitoring agents look for these words, and for the same target as in Spark's ApplicationPage.
std::string SparkUiLink(const Settings& settings, const pb::ApplicationRecord& application) {
  const auto link = [](const std::string& url, std::string_view label) {
    return fmt::format("<p><a href=\"{}\">{}</a></p>\n", EscapeHtml(url), label);
  };
  const std::string id = PercentEncodePath(application.id());
  if (application.has_end_time_ms()) {
    if (settings.history_server_url.empty()) return "";
    return link(fmt::format("{}/history/{}", settings.history_server_url, id),
                "Application History UI");
  }
  const std::string& url = application.ui_url();
  if (!url.starts_with("http://") && !url.starts_with("https://")) return "";
  return link(settings.ui_reverse_proxy
                  ? fmt::format("{}/proxy/{}/", settings.ui_reverse_proxy_url, id)
                  : url,
              "Application Detail UI");
}

// A browser moves on to the application's view at once.
Result<> ServeApplication(const Context& context, http::Exchange& call) {
  const auto id = http::Find(call.request().query, "appId");
  if (!id) return Fail(ErrorCode::kInvalid, "appId is missing");
  pb::GetApplication query;
  query.set_application_id(std::string(*id));
  Ask<pb::ApplicationView>(call, context.master, query, [&](const pb::ApplicationView& found) {
    const pb::ApplicationRecord& record = found.record();
    call.Reply(Page(fmt::format(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"refresh\" content=\"0;url={0}#/applications/{1}\">\n"
        "<link rel=\"icon\" href=\"{0}ui/{4}/icon.svg\">\n<title>{2}</title>\n"
        "<h1><a href=\"{0}#/applications/{1}\">{1}</a>: {2}</h1>\n{3}</html>\n",
        FrontPageFrom(call.request()), PercentEncodePath(record.id()), EscapeHtml(record.name()),
        SparkUiLink(context.settings, record), ui::FilesVersion())));
  });
  return {};
}

}  // namespace

Routes PageRoutes(std::string_view page) {
  auto serve_page = [html = *ui::FindFile(page)](http::Exchange& call) {
    call.Reply(Page(std::string(html)));
  };
  return {{.method = "GET", .pattern = "/", .handler = serve_page, .access = Access::kOpen},
          {.method = "GET",
           .pattern = "/ui/{version}/{name}",
           .handler = Checked(ServeFile),
           .access = Access::kOpen}};
}

// A link in a job's page brings no cookie, so /logPage is open. It only rewrites its own URL.
Routes SparkPageRoutes(const Context& context) {
  return {{.method = "GET",
           .pattern = "/app",
           .handler = Checked(context, ServeApplication),
           .access = Access::kViewer},
          {.method = "GET",
           .pattern = "/logPage",
           .handler = Checked(RedirectToLog),
           .access = Access::kOpen}};
}

Result<> RedirectToLog(http::Exchange& call) {
  KINDLING_ASSIGN(const pb::ReadLog log, SparkLogSource(call.request().query));
  const bool is_driver = log.id().kind() == pb::ProcessId::DRIVER;
  const std::string url =
      fmt::format("{}#/{}/{}/logs?stream={}{}", FrontPageFrom(call.request()),
                  is_driver ? "drivers" : "applications", PercentEncodePath(log.id().owner_id()),
                  log.stream() == pb::ReadLog::STDOUT ? "stdout" : "stderr",
                  is_driver ? "" : fmt::format("&executor={}", log.id().number()));
  call.Reply({.status = http::Status::kFound, .headers = {{"Location", url}}});
  return {};
}

}  // namespace kindling::api
