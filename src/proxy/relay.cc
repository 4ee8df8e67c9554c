#include "proxy/relay.h"

#include <algorithm>
#include <array>
#include <utility>

#include "kindling/base/text.h"
#include "kindling/runtime/access_gate.h"
#include "proxy/application_dial.h"

namespace kindling::proxy {
namespace {

using Names = std::initializer_list<std::string_view>;

// Without allow-same-origin, a page belongs to no origin: it cannot read the master's pages or
// storage, its requests carry no cookie, and the master refuses them as another site's.
constexpr std::string_view kSandbox =
    "sandbox allow-scripts allow-forms allow-modals allow-downloads allow-popups "
    "allow-popups-to-escape-sandbox";

std::string HeaderLines(const http::Fields& headers, Names names) {
  std::string lines;
  for (const std::string_view name : names) {
    if (const auto value = http::Find(headers, name)) {
      lines += fmt::format("{}: {}\r\n", name, Printable(*value));
    }
  }
  return lines;
}

void Copy(const http::Fields& from, Names names, http::Fields& to) {
  for (const std::string_view name : names) {
    if (const auto value = http::Find(from, name)) {
      to.push_back({std::string(name), std::string(*value)});
    }
  }
}

// Browsers unpack some types, such as multipart ones, into documents with headers of their own.
std::string HarmlessType(std::string_view type) {
  static constexpr auto kKnown = std::to_array<std::string_view>(
      {"text/", "image/", "font/", "application/json", "application/javascript", "application/xml",
       "application/zip"});
  const std::string lower = ToLower(type);
  const bool is_known =
      std::ranges::any_of(kKnown, [&](std::string_view start) { return lower.starts_with(start); });
  const bool is_one = !lower.contains(',');
  return is_known && is_one ? Printable(lower) : "application/octet-stream";
}

}  // namespace

Relay::Relay(http::Exchange& call, const Address& address, runtime::Stream& stream, HostPort ui,
             std::string_view body)
    : call_(call), address_(address), ui_(std::move(ui)) {
  const http::Request& request = call.request();
  const bool is_post = request.method == "POST";
  std::string text = RequestHead(is_post ? "POST" : "GET", address.target, *ui_);
  text += fmt::format("X-Forwarded-Context: /proxy/{}\r\nConnection: close\r\n", address.id);
  text += HeaderLines(request.headers, {"accept", "content-type", "if-modified-since"});
  // A page that is compressed cannot be rewritten.
  if (!WantsPage(request)) text += HeaderLines(request.headers, {"accept-encoding"});
  if (is_post) text += fmt::format("Content-Length: {}\r\n", body.size());
  Send(stream, fmt::format("{}\r\n{}", text, body));
}

Relay::Relay(http::Exchange& call, const Address& address, runtime::Stream& stream)
    : call_(call), address_(address) {
  // The service believes the master about the caller, whatever the token.
  Send(stream, fmt::format("GET {} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
                           "Authorization: Bearer {}\r\n{}\r\n",
                           address.target, runtime::kTokenPrefix,
                           HeaderLines(call.request().headers, {"accept"})));
}

void Relay::Send(runtime::Stream& stream, std::string request) {
  fetch_.emplace(call_.loop(), stream, std::move(request),
                 Fetch::Handlers{.on_head = [this](const auto& head) { OnHead(head); },
                                 .on_body = [this](std::string_view bytes) { OnBody(bytes); },
                                 .on_end = [this](const Result<>& outcome) { OnEnd(outcome); }});
}

void Relay::OnHead(const ResponseHead& head) {
  if (head.status < 200 || head.status > 599) {
    return OnEnd(Fail(ErrorCode::kFailed, "its answer has the status {}", head.status));
  }
  const std::string type = HarmlessType(http::Find(head.headers, "content-type").value_or(""));
  http::Response response{.status = static_cast<http::Status>(head.status), .content_type = type};
  Copy(head.headers, {"content-encoding", "content-disposition", "last-modified"},
       response.headers);
  if (!ui_) {
    Copy(head.headers,
         {"cache-control", "content-security-policy", "referrer-policy", "location",
          "kindling-log-offset", "kindling-log-size"},
         response.headers);
  } else if (const Result<> confined = Confine(head, response); !confined) {
    return OnEnd(confined);
  }
  if (head.status == 204 || head.status == 304) return call_.Reply(response);  // they have no body
  if (ui_ && type.starts_with("text/html") && !http::Find(head.headers, "content-encoding")) {
    rewriter_.emplace(address_.id, address_.root, address_.Base(address_.ticket));
  }
  call_.BeginStream(response);
}

Result<> Relay::Confine(const ResponseHead& head, http::Response& response) const {
  http::Fields& headers = response.headers;
  headers.push_back({"Content-Security-Policy", std::string(kSandbox)});
  headers.push_back({"Referrer-Policy", "no-referrer"});
  if (address_.ticket.empty()) {
    headers.push_back({"Cross-Origin-Resource-Policy", "same-origin"});
  } else {
    // To a page of no origin, even its own scripts and data are foreign.
    headers.push_back({"Access-Control-Allow-Origin", "*"});
    if (address_.first_segment == "static" && head.status == 200) {
      headers.push_back({"Cache-Control", "private, max-age=1800"});
    }
  }
  if (const auto location = http::Find(head.headers, "location")) {
    KINDLING_ASSIGN(std::string redirected, address_.Redirected(*location, *ui_));
    headers.push_back({"Location", std::move(redirected)});
  }
  return {};
}

void Relay::OnBody(std::string_view bytes) {
  if (!call_.is_streaming()) return;
  if (rewriter_) {
    call_.Write(rewriter_->Feed(bytes));
  } else {
    call_.Write(bytes);
  }
  fetch_->Pause();
  call_.WhenWritable([this] { fetch_->Resume(); });
}

void Relay::OnEnd(const Result<>& outcome) {
  if (!outcome) return FailAsGateway(call_, Fail(address_.id, outcome.error()).error());
  if (rewriter_) call_.Write(rewriter_->Finish());
  call_.EndStream();
}

bool WantsPage(const http::Request& request) {
  return http::Find(request.headers, "accept").value_or("").starts_with("text/html");
}

void FailAsGateway(http::Exchange& call, const Error& cause) {
  const bool is_late = cause.code == ErrorCode::kTimeout;
  call.Fail(is_late ? http::Status::kGatewayTimeout : http::Status::kBadGateway, cause);
}

}  // namespace kindling::proxy
