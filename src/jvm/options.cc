#include "jvm/options.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "kindling/base/text.h"

namespace kindling::jvm {
namespace {

// The JDK's code for finding classes and linking lambdas, Hadoop's for reading its XML defaults,
// and the largest method of Spark's closure cleaner. These are hot while a JVM starts and seldom
// run afterwards, yet optimizing them takes a quarter of a start's CPU time. Nothing that handles
// rows may be here: Hadoop's XML parser itself is not, as Spark 4 reads XML data with it.
constexpr auto kStartingCode = std::to_array<std::string_view>({
    "java.io.ObjectStreamField::appendClassSignature",
    "java.lang.invoke.LambdaForm::*",  // not LambdaForm$MH, through which method handles run
    "java.lang.invoke.LambdaForm$Name::*",
    "java.lang.invoke.MemberName*::*",
    "java.lang.invoke.MethodType*::*",
    "java.util.jar.*::*",
    "java.util.zip.ZipFile*::*",
    "jdk.internal.jimage.*::*",
    "jdk.internal.loader.*::*",
    "jdk.internal.module.*::*",
    "jdk.internal.org.objectweb.asm.*::*",
    "jdk.internal.reflect.ClassFileAssembler::*",
    "jdk.internal.util.jar.*::*",
    "org.apache.hadoop.conf.Configuration$Parser::*",
    "org.apache.xbean.asm9.ClassReader::readCode",
    "sun.invoke.util.VerifyAccess::*",
});

bool StartsWithAny(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return text.starts_with(prefix); });
}

// "UseZGC" for -XX:+UseZGC, and empty for what is no -XX option.
std::string_view FlagName(std::string_view option) {
  if (!option.starts_with("-XX:")) return {};
  option.remove_prefix(4);
  if (StartsWithAny(option, {"+", "-"})) option.remove_prefix(1);
  return option.substr(0, option.find('='));
}

bool NamesFileOfOptions(std::string_view option) {
  return StartsWithAny(option, {"@", "-XX:Flags=", "-XX:VMOptionsFile="});
}

bool ConcernsCompilers(std::string_view option) {
  return StartsWithAny(option, {"-Xint", "-Xcomp"}) ||
         StartsWithAny(FlagName(option),
                       {"Tier", "CompileThreshold", "CompilationMode", "UseJVMCI", "UseGraalJIT"});
}

bool DirectsCompilers(std::string_view option) {
  return ConcernsCompilers(option) ||
         StartsWithAny(FlagName(option), {"CompileCommand", "CompileOnly", "CompilerDirectives"});
}

bool ConcernsFlightRecorder(std::string_view option) {
  return StartsWithAny(FlagName(option), {"StartFlightRecording", "FlightRecorder"}) ||
         option.starts_with("-Dio.netty.jfr.");
}

bool ConcernsSharing(std::string_view option) {
  return option.starts_with("-Xshare") ||
         StartsWithAny(FlagName(option), {"Shared", "UseSharedSpaces", "RequireSharedSpaces",
                                          "AutoCreateShared", "AOT", "ArchiveClassesAtExit",
                                          "DumpLoadedClassList", "RecordDynamicDumpInfo"});
}

bool ChangesClassLoading(std::string_view option) {
  return option == "-p" || option == "-cp" ||
         StartsWithAny(
             option, {"-classpath", "--class-path",
                      "-Djava.class.path=", "-Djava.system.class.loader=", "-Xbootclasspath",
                      "--module-path", "--upgrade-module-path", "--patch-module", "--limit-modules",
                      "-Djdk.util.jar.", "-Djdk.net.URLClassPath.", "-Djava.security.manager"});
}

// The last word on a flag that is on or off.
std::optional<bool> Switch(const Words& options, std::string_view name) {
  std::optional<bool> state;
  for (const std::string& option : options) {
    if (FlagName(option) == name) state = option.starts_with("-XX:+");
  }
  return state;
}

int64_t ObjectAlignment(const Words& options) {
  constexpr std::string_view kPrefix = "-XX:ObjectAlignmentInBytes=";
  int64_t bytes = 8;
  for (const std::string& option : options) {
    if (!option.starts_with(kPrefix)) continue;
    bytes = ParseInteger(option.substr(kPrefix.size()), 8, 256).value_or(bytes);
  }
  return bytes;
}

}  // namespace

Words OptionsOf(const runtime::JvmLaunch& launch) {
  Words options;
  const auto add_variable = [&](std::string_view name) {
    // The JVM does not start with a quote left open.
    options.append_range(SplitJavaOptions(ValueOr(launch.environment, name)).value_or(Words()));
  };
  add_variable("JAVA_TOOL_OPTIONS");
  add_variable("JDK_JAVA_OPTIONS");
  options.append_range(launch.options);
  add_variable("_JAVA_OPTIONS");
  return options;
}

Words StartOptionsBeside(const Words& options, int java_version) {
  if (java_version < 17 || std::ranges::any_of(options, NamesFileOfOptions)) return {};
  Words added;
  if (std::ranges::none_of(options, DirectsCompilers)) {
    // With so few nodes the optimizing compiler gives up at once, and the quick one's code stays.
    // "exclude" would stop both, and a file of directives makes the JVM print a line.
    added.emplace_back("-XX:CompileCommand=quiet");
    for (const std::string_view methods : kStartingCode) {
      added.push_back(fmt::format("-XX:CompileCommand=MaxNodeLimit,{},1000", methods));
    }
  }
  if (std::ranges::none_of(options, ConcernsFlightRecorder)) {
    // Netty 4.2 would start the flight recorder's machinery, to learn that nothing is recorded.
    added.emplace_back("-Dio.netty.jfr.enabled=false");
  }
  return added;
}

// Code that handles rows passes these thresholds within a fraction of a second. They are 30 times
// the JVM's for calls, and 3 times for a running loop.
Words CompilerOptionsBeside(const Words& options) {
  if (std::ranges::any_of(options, ConcernsCompilers)) return {};
  if (std::ranges::any_of(options, NamesFileOfOptions)) return {};
  return {"-XX:Tier4InvocationThreshold=150000", "-XX:Tier4MinInvocationThreshold=18000",
          "-XX:Tier4CompileThreshold=450000", "-XX:Tier4BackEdgeThreshold=120000"};
}

Result<> AllowArchive(const Words& options) {
  for (const std::string& option : options) {
    if (NamesFileOfOptions(option) || ConcernsSharing(option) || ChangesClassLoading(option)) {
      // The value may be a secret.
      return Fail(ErrorCode::kInvalid, "it has the option {}",
                  Quoted(option.substr(0, option.find('='))));
    }
  }
  return {};
}

std::string RecordingOption(std::string_view file, int java_version) {
  if (java_version >= 17) return fmt::format("-XX:DumpLoadedClassList={}", file);
  // With that option, Java 11 prints a line on stdout for each proxy class.
  return fmt::format("-Xlog:class+load:file={}:none:filecount=1,filesize=8m", file);
}

Words LayoutOptions(const Words& options, ByteCount heap) {
  Words layout;
  const int64_t alignment = ObjectAlignment(options);
  if (alignment != 8) layout.push_back(fmt::format("-XX:ObjectAlignmentInBytes={}", alignment));
  // A compressed pointer counts 2^32 aligned places, less a protected region at the start.
  const bool fits = heap.mebibytes() <= alignment * 4096 - 32;
  if (!fits || Switch(options, "UseCompressedOops") == false || Switch(options, "UseZGC") == true) {
    layout.emplace_back("-XX:-UseCompressedOops");
  }
  for (const std::string_view name : {"UseCompressedClassPointers", "CompactStrings"}) {
    if (Switch(options, name) == false) layout.push_back(fmt::format("-XX:-{}", name));
  }
  if (Switch(options, "UseCompactObjectHeaders") == true) {
    layout.emplace_back("-XX:+UseCompactObjectHeaders");
  }
  return layout;
}

}  // namespace kindling::jvm
