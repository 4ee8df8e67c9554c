#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kindling/runtime/jvm_planner.h"

// What a job's own JVM options mean for the options that the worker would add.
namespace kindling::jvm {

using Words = std::vector<std::string>;

// All that the JVM will read, in the order in which it does: some come from the environment.
Words OptionsOf(const runtime::JvmLaunch& launch);

// Options that spare a starting JVM work from which a long job gains nothing. None of them concerns
// a matter on which the job has options of its own.
Words StartOptionsBeside(const Words& options, int java_version);

// Options that put off the optimizing compiler, or none if the job has settings for the compilers.
Words CompilerOptionsBeside(const Words& options);

// Fails, naming the option, if one of them rules out the worker's archives.
Result<> AllowArchive(const Words& options);

// Makes a JVM list the classes that it loads in this file.
std::string RecordingOption(std::string_view file, int java_version);

// How objects are laid out, which an archive must have in common with the JVM that uses it. Empty
// for the usual layout. The result has none of the job's text.
Words LayoutOptions(const Words& options, ByteCount heap);

}  // namespace kindling::jvm
