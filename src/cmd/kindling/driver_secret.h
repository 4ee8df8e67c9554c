#pragma once

#include <string>

#include "kindling/base/properties.h"
#include "kindling/base/result.h"
#include "kindling/client/submit_arguments.h"

// The secret of a driver that runs on this machine, in client mode.
namespace kindling::cmd {

// Those of `properties` that say how Spark's connections are encrypted once they are authenticated.
Properties JobTransportSettings(const Properties& properties);

// The settings by which to reach the cluster when a job's own properties file has replaced
// spark-defaults.conf. The daemons still read that, so it tells where they listen and what keys
// they hold, unless the job's file does.
Properties ClusterSettings(Properties job_file, const Properties& daemons_file);

// The settings that give the driver the job secret that `cluster` leads to, if spark.authenticate
// is on without a secret. If that is not set at all, it is turned on for a master that proves this
// user's keys. They must reach Spark in a file.
Result<Properties> DriverSecretSettings(const std::string& master_url,
                                        const client::SubmitArguments& arguments,
                                        const client::SubmitContext& context,
                                        const Properties& cluster);

}  // namespace kindling::cmd
