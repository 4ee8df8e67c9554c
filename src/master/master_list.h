#pragma once

#include "kindling/master/master.h"
#include "kindling/pb/model.pb.h"
#include "kindling/pb/worker.pb.h"

// How workers and drivers are told of the cluster's masters.
namespace kindling::master {

pb::MasterList MasterListOf(const MasterOptions& options);

// Adds today's masters to a driver's spark.master, which may be years old.
void NameMasters(const MasterOptions& options, pb::DriverDescription& description);

}  // namespace kindling::master
